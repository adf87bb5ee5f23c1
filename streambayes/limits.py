"""The limits on labels and classes, for the library, the service and the commands alike."""

MOST_CLASSES = 1000
LONGEST_LABEL = 1000  # characters
MOST_TABLE_BYTES = 256 * 2**20  # of what a model keeps for each category and word, in all
