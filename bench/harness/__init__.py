"""Builds the benchmark's programs and corpora, runs contenders in turn, and reports on them."""
