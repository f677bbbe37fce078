"""Results as users hold them: fits that can also be plotted, saved, reported and exported.

The models know nothing of files or figures. This layer adds both, and imports them on first use.
"""
