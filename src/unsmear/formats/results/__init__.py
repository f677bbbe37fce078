"""Results as plain data: made from a fit, kept in result.nc, and exported."""
