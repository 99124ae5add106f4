from . import datasets as datasets
from . import errors as errors
from . import io as io
from . import preprocessing as preprocessing
from .errors import JaxramanError as JaxramanError
from .io import read as read
from .io import write as write
from .spectra import Spectra as Spectra

__version__: str
