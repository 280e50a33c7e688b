"""Tables as people save them: any common separator, decimal mark or spelling of dates."""

from sensornet.tables.layout import is_number
from sensornet.tables.table import Table, decode, natural_order, read_table

__all__ = ["Table", "decode", "is_number", "natural_order", "read_table"]
