from .catalogue import CATALOGUE as CATALOGUE
