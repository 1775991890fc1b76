from . import plots as plots
from . import stats as stats
from . import tasks as tasks
from ._version import __version__ as __version__
from .errors import NeuroplanError as NeuroplanError
from .recording import datasets as datasets
from .recording.recording import Recording as Recording
