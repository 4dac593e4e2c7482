# Jobs are threads that hand their cell to a warm worker process.
force-use-threads: true
scheduler: greedy
max-jobs-per-timespan: 100000/1s
# foldwise decides by content what is out of date, locks the folder itself and writes atomically.
rerun-triggers: [mtime]
drop-metadata: true
nolock: true
ignore-incomplete: true
