"""Download, read, audit and split datasets. `spec` and `download` import nothing heavy."""
