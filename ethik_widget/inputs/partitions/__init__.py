"""A Dask DataFrame as a `Sample` of lazy vectors. Nothing else imports Dask."""
