from . import augment as augment
from . import datasets as datasets
from . import errors as errors
from . import estimators as estimators
from . import evaluation as evaluation
from . import graph as graph
from . import io as io
from . import losses as losses
from . import methods as methods
from . import networks as networks
from . import preprocessing as preprocessing
from . import report as report
from . import training as training
from .errors import JaxramanError as JaxramanError
from .estimators import GNNE as GNNE
from .estimators import SCDC as SCDC
from .estimators import AutoClassifier as AutoClassifier
from .estimators import LinearClassifier as LinearClassifier
from .estimators import RamanNet as RamanNet
from .estimators import SCDCClustering as SCDCClustering
from .estimators import fit_stacked as fit_stacked
from .estimators import load as load
from .estimators import save as save
from .io import read as read
from .io import write as write
from .spectra import Spectra as Spectra

__version__: str
