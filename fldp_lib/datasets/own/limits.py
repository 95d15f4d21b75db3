"""The largest input that is accepted. Each limit is checked before the work that it guards."""

ROWS = 200_000
COLUMNS = 1_000
TABLE_BYTES = 100_000_000  # for a workbook, once unpacked
PIXELS = 80_000_000  # an image; a full-field digital mammogram has under 30 million
SMALLEST_SIDE = 3  # of a ROI: one pixel and its neighbours
