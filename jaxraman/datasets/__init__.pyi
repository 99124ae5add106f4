from .by_name import Source as Source
from .by_name import load as load
from .by_name import source as source
from .catalogue import NAMES as NAMES
from .simulated_bacteria import class_bands as class_bands
from .simulated_bacteria import simulate as simulate
from .simulated_mixtures import simulate_mixtures as simulate_mixtures
