scheduler: greedy
# foldwise locks the folder itself, with a lock that ends with its process.
nolock: true
rerun-incomplete: true
