"""K-means as a classifier, on a compiled sweep over K."""
