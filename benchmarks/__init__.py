"""The scripts behind the manual's tables and pictures. Run each as `python -m benchmarks.FOLDER.NAME`."""
