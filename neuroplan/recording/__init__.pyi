from .readers.loading import load as load
from .readers.tables import read_tables as read_tables
from .recording import Recording as Recording
