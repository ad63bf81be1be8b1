"""Recordings and data sets in, figures and reports out."""
