"""The files of a run over many spectra."""
