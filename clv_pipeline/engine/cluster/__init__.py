"""Running on a Dask cluster. Dask is optional, so only a run that names a cluster imports these modules."""
