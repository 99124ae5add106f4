"""The public data sets: who measured them, where their files are, and the files' checksums."""

from collections.abc import Callable
from dataclasses import dataclass, field

from jaxraman.datasets import layouts
from jaxraman.spectra import Spectra


@dataclass(frozen=True)
class Published:
    """A public data set.

    Attributes:
        credit: the authors to cite.
        licence: the terms that come with the files.
        address: the folder that holds the files, ending in "/", or else a zip archive of them.
        checksums: each file's SHA-256, or "git:" and its Git blob id.
        parse: makes spectra from the paths of a split's files.
        splits: each split's files, in the order that `parse` takes them; empty where there are no splits.
    """

    credit: str
    licence: str
    address: str
    checksums: dict[str, str]
    parse: Callable[..., Spectra]
    splits: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def file_names(self, split: str | None) -> tuple[str, ...]:
        """The files that `split` is made from."""
        return tuple(self.checksums) if split is None else self.splits[split]


_GITHUB = "https://raw.githubusercontent.com"

CATALOGUE = {
    "bacteria_id": Published(
        "Ho et al. 2019",
        "see the authors' terms",
        "https://www.dropbox.com/scl/fo/fb29ihfnvishuxlnpgvhg/AJToUtts-vjYdwZGeqK4k-Y"
        "?rlkey=r4p070nsuei6qj3pjp13nwf6l&dl=1",
        {
            "X_reference.npy": "80040a919a6346b410745322b5593227823c77fb9ea4ae9b4bf7f4aef2a07e45",
            "y_reference.npy": "f7458e2a5256ae828c6c00d93cd5e6b9f7d04a455860c77382408b04943ac85f",
            "X_finetune.npy": "361acaf2fa8fe868c90c33d3321a6045c1ea6be915c5dafae8a3d41a9bb900ad",
            "y_finetune.npy": "aece34e11169d5cd9d13124b666d3e4d69f38f582817bcf66218abf6a9d55edb",
            "X_test.npy": "ec43c85b44bf71ed6fabfcb4ddfde3d751d85e5a96be1fed9bb2b9ab1cd1f6e4",
            "y_test.npy": "aece34e11169d5cd9d13124b666d3e4d69f38f582817bcf66218abf6a9d55edb",
            "wavenumbers.npy": "22e11b897a4a7ddbf1dfe3a8067ff68906655cde569a667f7978636760d104f7",
        },
        layouts.bacteria_id,
        {
            split: (f"X_{split}.npy", f"y_{split}.npy", "wavenumbers.npy")
            for split in ("reference", "finetune", "test")
        },
    ),
    "marine_pathogens": Published(
        "Yu et al. 2021",
        "CC BY-NC-SA",
        f"{_GITHUB}/zshicode/Raman-Spectra-Deep-Learning/6655c430ebd1275ba978a2255a4201ac8ace1c2e/",
        {"multi.csv": "git:d1ff9e5a6014575ba8431383739e995b1287e94c"},
        layouts.marine_pathogens,
    ),
    "coffee": Published(
        "Downey et al. 1997",
        "free with credit",
        f"{_GITHUB}/jpmaldonado/np-matlab-ml/dc17866253c38a824d1d2f3b24f62fbf0c051e60/"
        "data/exercises/FTIRSpectraInstantCoffee/",
        {
            "FTIR_Spectra_instant_coffee.csv": (
                "c7d5f55fcdb9a488f0d4d19e0d5270a46f87fb9ef4c55739da562bdaab1765da"
            )
        },
        layouts.numbered_samples,
    ),
    "fresh_meat": Published(
        "Al-Jowder et al. 1997",
        "CC0",
        f"{_GITHUB}/QIBChemometrics/fresh-meat-ftir/1cc8cd0d32f6e8901832c32a606f2e92eb8d95b5/",
        {"FreshMeatFTIR.csv": "a5d8738fea8c5aa4d8dade7cd731a7f385fb2f5ba7e24b83e0003b607cf7f5ae"},
        layouts.fresh_meat,
    ),
    "olive_oil": Published(
        "Tapp et al. 2003",
        "CC0",
        f"{_GITHUB}/QIBChemometrics/FTIR-Spectra-Olive-Oils/3cde178f8e333aa832d31dbc384ade5486a1d7db/",
        {"FTIR_Spectra_olive_oils.csv": "be0ce80e0e8ab74173af7a56df038f7fa5bacf431bd675bc46d0370a9c64bbaf"},
        layouts.numbered_samples,
    ),
    "fruit_purees": Published(
        "Holland et al. 1998",
        "none seen",
        f"{_GITHUB}/thiagosdfc/Machine-Learning-Applied-to-Infrared-Spectroscopy-for-Food-Quality-Assessment/"
        "b9fa27c0910fd6d33ba593f3149de9e7536beffe/",
        {"MIR_Fruit_purees.csv": "c34313a0f094e820afe299451def36f2c384f4f93cf4f92e0107acb238aecd2d"},
        layouts.fruit_purees,
    ),
    "covid_serum": Published(
        "Yin et al. 2021",
        "none seen",
        f"{_GITHUB}/Yenniee09/PHM500-Test/7e8758ba9a9f811b1c8d1b24859eba3b07783e16/",
        {
            "raw_COVID.txt": "e6de07085fc6a2da815af4141d5ff96afb68ab54be2587633a55e1a8a79b6135",
            "raw_Suspected.txt": "b2a19fac367ad80f5efc6e3e71e3fdd323fd5de68ea7c7fcf68cdc867d90825a",
            "raw_Helthy.txt": "571e02049af111195b6c094aad049b103d7c49e4f70fe336119d2cbba4264b81",  # sic
            "wave_number.txt": "435dd9421e89b722e34b9823d4be8ca6b3e46337f989871d2c1cc709a74fb15b",
        },
        layouts.covid_serum,
    ),
}

NAMES = tuple(CATALOGUE)
