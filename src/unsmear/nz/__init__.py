"""The redshift distribution of a population, from per-galaxy PDFs."""
