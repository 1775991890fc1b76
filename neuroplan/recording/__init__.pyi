from . import datasets as datasets
from .recording import Recording as Recording
