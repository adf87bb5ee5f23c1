"""Naive Bayes on a long table of numbers, a column at a time.

A table that is only predicted, or only learned, has no chain from row to row. So the loop's
formulas can run down the columns of a chunk of rows, in vector instructions.
"""
