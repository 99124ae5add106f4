"""Which labels, groups, targets and instruments are read, from tables, sheets and folders."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxraman as jr
from jaxraman.errors import JaxramanWarning, ReadError
from jaxraman.spectra.labels import are_amounts, encode_labels

pytestmark = pytest.mark.filterwarnings("ignore::jaxraman.errors.JaxramanWarning")
AXIS = np.arange(400.5, 440)
# Eight samples, each measured three times.
WHO, VISIT = np.repeat(np.arange(8), 3), np.tile([1, 2, 3], 8)
RNG = np.random.default_rng(0)
Y = (RNG.normal(size=(8, 40))[WHO] + RNG.normal(0, 0.05, (24, 40)) + 9).round(3)
CODES = [f"K{who}" for who in WHO]
ILL = np.where(WHO < 4, "cancer", "control").tolist()
KIND = np.where(WHO < 4, "oak", "elm").tolist()
SEX = np.where(WHO % 2, "F", "M").tolist()
FLUID = np.where(VISIT == 1, "serum", "plasma").tolist()


def partition(values):
    return pd.factorize(np.asarray(values, object))[0].tolist()


@pytest.fixture
def table(tmp_path):
    def table(columns, name="table.csv", **saving):
        frame = pd.DataFrame(columns)
        frame = pd.concat([frame, pd.DataFrame(Y[: len(frame)], columns=AXIS)], axis=1)
        frame.to_csv(tmp_path / name, index=False, **saving)
        return tmp_path / name

    return table


@pytest.fixture
def tree(save, tmp_path):
    def tree(pattern, **special):
        for row, who in enumerate(WHO):
            name = special.get(f"row{row}", pattern).format(
                who=who, visit=VISIT[row], ill=ILL[row], kind=KIND[row], row=row,
                person="ABCDEFGH"[who] + "nna",
                part="train" if VISIT[row] > 1 else "test", day=("monday", "tuesday")[who % 2],
            )  # fmt: skip
            save(zip(AXIS, Y[row], strict=True), f"data/{name}" + ("" if "." in name[-5:] else f"/{row}.txt"))
        return tmp_path / "data"

    return tree


def in_order(spectra):
    return spectra[[int(np.abs(spectra.intensity - row).sum(1).argmin()) for row in Y]]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Patient": CODES, "Group": ILL, "Sex": SEX}, ILL),
        ({"Patient": CODES, "Gender": SEX, "Group": KIND}, KIND),
        ({"ID": WHO, "Group": KIND}, KIND),
        ({"Sex": SEX, "Gruppe": ILL}, ILL),
        ({"Patient": CODES, "Sample type": FLUID, "Diagnosis": KIND}, KIND),
        ({"Tissue type": FLUID, "Cohort": ILL, "Smoker": SEX}, ILL),
        ({"Species": FLUID, "Disease status": KIND}, KIND),
        ({"Geschlecht": SEX, "Befund": KIND, "Datum": ["2026-03-02", "2026-03-09"] * 12}, KIND),
        ({"Sex": SEX, "Cancer": WHO // 4}, list(map(str, WHO // 4))),
        ({"scan type": ["ATR"] * 24, "wood": KIND}, KIND),
        ({"Class": ["A"] * 24, "wood": KIND}, KIND),
        ({"Label": [f"s{row}" for row in range(24)], "Diagnosis": KIND}, KIND),
        ({"Class ID": WHO // 4, "Class name": KIND}, KIND),
        ({"Tree": CODES, "wood": KIND}, KIND),
        ({"measured": ["2 Mar", "9 Mar"] * 12, "wood": KIND}, KIND),
        ({"Sex": SEX}, SEX),
        ({"wood": KIND, "fluid": FLUID}, None),
        ({"group": KIND}, None),
    ],
)
def test_the_label_column(table, columns, expected):
    labels = jr.read(table(columns)).labels
    assert (labels if labels is None else list(labels)) == expected


@pytest.mark.parametrize(
    "mark", ["unknown", "Unlabeled", "NaN", "#N/A", "n/a", "NA", "?", "-", "-1", "TBD", "unbekannt", "None"]
)
def test_placeholders_are_no_labels(table, mark):
    with pytest.warns(JaxramanWarning, match="read as none"):
        assert list(jr.read(table({"label": ["oak", mark, "elm"]})).labels) == ["oak", None, "elm"]


@pytest.mark.parametrize(
    "labels",
    [["+", "-"], ["1", "-1"], ["EU", "NA"], ["none", "heat"], ["Co", "CO"], ["CD4+", "CD4-"], ["1.5", "15"]],
)
def test_classes_that_only_look_like_slips_are_kept(table, labels):
    assert list(jr.read(table({"label": labels * 2})).labels) == labels * 2


@pytest.mark.parametrize(
    ("usual", "slip"), [("E. coli", "e.coli"), ("E. coli", "E_Coli "), ("1", "1.0"), ("type 2", "Type-2")]
)
def test_spellings_are_joined_in_files_and_arrays(table, usual, slip):
    typed, meant = [slip, usual, usual, "2"], [usual] * 3 + ["2"]
    assert list(jr.read(table({"label": typed})).labels) == meant
    assert list(jr.Spectra(Y[:4], AXIS, typed).labels) == meant
    assert list(encode_labels(np.array([*typed, "nan", "Unknown"]))[0]) == sorted({usual, "2"})


@pytest.mark.parametrize(
    "columns",
    [
        *(
            {name: CODES, "Replicate": VISIT}
            for name in ("Name", "Patient code", "Isolate", "Strain", "Tree")
        ),
        {"Probe": WHO, "Messung": VISIT},
        {"Sample": CODES, "Group": VISIT},
        {"Sample": CODES, "Group": KIND},
        {"Sample": VISIT, "Group": CODES},
        {"Sample": VISIT, "Batch": CODES},
        {"Donor": CODES, "Sample": range(24)},
        {"Name": CODES},
        {"Name": [f"{code}_{visit}" for code, visit in zip(CODES, VISIT, strict=True)], "Rep": VISIT},
        {"Replicate": VISIT},
        {"Patient": ["k0", *CODES[1:]]},
        {"Patient": ["", *CODES[1:-3], "?", "?", "?"], "Sample": WHO},
    ],
)
def test_the_repeats_of_a_sample_are_one_group(table, columns):
    assert partition(jr.read(table(columns | {"Class": KIND})).groups) == partition(WHO)


def test_a_name_that_numbers_its_spots_names_a_sample_however_unlike_they_are(save, tmp_path):
    for row, who in enumerate(WHO):
        save(zip(AXIS, np.roll(Y[0], row), strict=True), f"data/{KIND[row]}/K{who}_spot{VISIT[row]}.txt")
    assert sorted(jr.read(tmp_path / "data").groups) == CODES


def test_a_group_column_coarser_than_the_samples_is_followed(table):
    assert partition(jr.read(table({"sample": CODES, "group": WHO // 2, "label": KIND})).groups) == partition(
        WHO // 2
    )


@pytest.mark.parametrize(
    "pattern",
    [
        "{kind}/day{visit}/patient{who}",
        "{kind}/day{visit}/{person}",
        "{kind}/{person}/spot{visit}",
        "{kind}/2026-03-0{visit}/S{who}",
        "{part}/{kind}/sample{who}",
        "{kind}/{part}/{who}",
        "patient{who}/{kind}",
        "day{visit}/{kind}/Mouse {who}",
        "2026-03-0{visit}/P0{who}/{kind}",
        "raw/{kind}/culture{who}/{visit}",
        "{kind}/patient{who}_spot{visit}.txt",
        "{kind}/day{visit}/sample{who}-{visit}.txt",
    ],
)
def test_levels_of_folders_in_any_order(tree, pattern):
    root = tree(pattern)
    for source in (root, sorted(root.iterdir())):
        spectra = in_order(jr.read(source))
        assert list(spectra.labels) == KIND
        assert partition(spectra.groups) == partition(WHO)


@pytest.mark.parametrize("pattern", ["{ill}/{day}", "{day}/{ill}", "{kind}{visit}x/{ill}"])
def test_listed_folders_give_the_classes_of_their_parent(tree, pattern):
    assert list(in_order(jr.read(sorted(tree(pattern).iterdir()))).labels) == ILL


@pytest.mark.parametrize("pattern", ["patient{who}", "2026-03-1{who}", "unknown/tube{who}"])
def test_patients_and_dates_are_groups_and_never_classes(tree, pattern):
    spectra = in_order(jr.read(tree(pattern)))
    assert spectra.labels is None and partition(spectra.groups) == partition(WHO)


@pytest.mark.parametrize("stray", ["oak/repeat", "unlabelled/monday"])
def test_a_stray_subfolder_gives_no_groups(tree, stray):
    assert jr.read(tree("{kind}", row0=stray)).groups is None


def test_unlabelled_folders_join_the_groups_that_they_are_named_as(tree):
    root = tree("{kind}/day{visit}", row0="unlabelled/Day 1", row1="unlabelled/other", row2="unlabelled")
    spectra = in_order(jr.read(root))
    assert list(spectra.groups) == ["day1", None, None] + [
        f"{kind}/day{visit}" if visit > 1 else "day1" for kind, visit in zip(KIND[3:], VISIT[3:], strict=True)
    ]


def test_origins_say_what_was_decided_and_outlive_indexing_but_not_replacing(tree):
    spectra = jr.read(tree("{kind}/spectrometer {visit}/patient{who}"))
    assert spectra[:2].origins == {
        "labels": "the folders at level 1, such as 'elm'",
        "groups": "the folders at level 3, such as 'patient4'",
        "instruments": "the folders at level 2, such as 'spectrometer 1'",
    }
    assert "labels" not in spectra.replace(labels=None).origins


@pytest.mark.parametrize(
    ("pattern", "heading", "key"),
    [
        ("sample_{who}_{visit}.txt", "Sample", "Sample {}"),
        ("sample_00{who}_r{visit}.txt", "Sample ID", "{}"),
        ("2026 K-{who} ({visit}).txt", "Code", "k{}"),
        ("Patient {who}", "Patient", "patient_0{}"),
    ],
)
def test_a_sheet_of_samples_is_matched_by_words_and_numbers(tree, save, pattern, heading, key):
    sheet = save(
        [[heading, "Sex", "Wood"], *([key.format(w), SEX[3 * w], KIND[3 * w]] for w in range(7, -1, -1))]
    )
    spectra = in_order(jr.read(tree(pattern), labels=sheet))
    assert list(spectra.labels) == KIND and partition(spectra.groups) == partition(WHO)


@pytest.mark.parametrize("heading", ["Sample", "Patient", "Tube"])
def test_a_sheet_whose_names_match_nothing_is_not_dealt_out(tree, save, heading):
    sheet = save([[heading, "Label"], *([f"Z{row}", row % 2] for row in range(24))])
    with pytest.raises(ReadError, match="none of its names"):
        jr.read(tree("{row}.txt"), labels=sheet)


def test_a_sheet_may_name_the_samples_of_a_table(table, save):
    sheet = save([["sample", "fat (%)"], *([f"K{who}", f'"{who},5"'] for who in range(8))], "sheet.csv")
    spectra = jr.read(table({"Sample": CODES, "Device": FLUID}), labels=sheet, targets="fat")
    assert_array_equal(spectra.targets["fat"], WHO + 0.5)
    assert (spectra.labels, list(spectra.groups), list(spectra.instruments)) == (None, CODES, FLUID)


def test_labels_on_any_worksheet(tree, tmp_path):
    names = [f"{row}.txt" for row in range(24)]
    key = pd.DataFrame({"file": names, "label": KIND})
    with pd.ExcelWriter(tmp_path / "key.xlsx") as book:
        pd.DataFrame({"Study": ["March"]}).to_excel(book, sheet_name="About", index=False)
        key[:9].to_excel(book, sheet_name="First", index=False)
        key[9:].to_excel(book, sheet_name="Second", index=False)
    assert list(jr.read(tree("{row}.txt"), labels=tmp_path / "key.xlsx").labels) == KIND


@pytest.mark.parametrize(
    ("heading", "cells", "expected", "unit"),
    [
        ("glucose (mM)", ["1.5", "", "2", "n/a"], [1.5, np.nan, 2, np.nan], "mM"),
        ("Glucose", ["1,5", "0,25", "2", "3,125"], [1.5, 0.25, 2, 3.125], None),
        ("glucose", ["5 mM", "500 µM", "0", "1,5mM"], [5, 0.5, 0, 1.5], "mM"),
        ("glucose [g/L]", ["<0.1", "2 mg/mL", "300 mg/L", "4 ± 0.2"], [np.nan, 2, 0.3, 4], "g/L"),
        ("glucose, %", ["1.5", "2,5", "3 %", "n.d."], [1.5, 2.5, 3, np.nan], "%"),
    ],
)
@pytest.mark.parametrize("layout", ["rows", "last", "columns", "long"])
def test_amounts_as_labs_type_them(save, heading, cells, expected, unit, layout):
    heading, cells = f'"{heading}"', [f'"{cell}"' for cell in cells]
    rows = [["name", heading, *AXIS], *([f"s{i}", cells[i], *Y[i]] for i in range(4))]
    points = ([f"s{i}", x, y, cells[i]] for i in range(4) for x, y in zip(AXIS, Y[i], strict=True))
    content = {
        "rows": rows,
        "last": [[*row[2:], row[1]] for row in rows],
        "columns": zip(*rows, strict=True),
        "long": [["name", "shift", "counts", heading], *points],
    }[layout]
    spectra = jr.read(save(content), targets=["glucose"])
    assert_array_equal(spectra.intensity, Y[:4])
    assert_allclose(spectra.targets["glucose"], expected)
    assert spectra.targets.attrs["units"].get("glucose") == unit
    assert spectra.labels is None and spectra.groups is None


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["5 mM", "2 g/L"], "cannot be converted"),
        (["5", "high"], "'high' in place of an amount"),
        (["1,234", "2,500"], "--decimal"),
        (["5 mM", "2 µM", "3"], "has no unit"),
    ],
)
def test_unclear_amounts_name_the_cause(table, cells, cause):
    with pytest.raises(ReadError, match=cause):
        jr.read(table({"glucose": cells}), targets=["glucose"])


def test_a_missing_target_lists_the_columns(table):
    with pytest.raises(ReadError, match=r"--target sugar.*'glucose'"):
        jr.read(table({"glucose": [1, 2]}), targets=["sugar"])


@pytest.mark.parametrize("form", ["{}", "{} mM"])
def test_continuous_labels_are_targets(table, form):
    spectra = jr.read(table({"label": [form.format(row / 8) for row in range(24)]}))
    assert spectra.labels is None
    assert_array_equal(spectra.targets["label"], np.arange(24) / 8)


def test_codes_and_a_few_levels_are_not_amounts():
    assert not any(map(are_amounts, (np.arange(300), [0.1, 0.5, 1, 5] * 9, [562, 1280] * 9, ["a", None])))
    assert all(map(are_amounts, (RNG.random(8), np.repeat(RNG.integers(0, 900, 40), 3))))


def test_replicates_of_an_amount_are_one_group(table):
    rows = table({"fat": WHO * 1.5, "Replicate": VISIT})
    assert partition(jr.read(rows, targets=["fat"]).groups) == partition(WHO)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "npz"])
def test_targets_and_instruments_are_written(tmp_path, suffix):
    targets = pd.DataFrame({"fat": [np.nan, 1.5, 2], "acid (total)": [1, 2, 3e-7], "x": [0, 0, 1]})
    targets.attrs["units"] = {"fat": "% (w/w)"}
    spectra = jr.Spectra(Y[:3], AXIS, targets=targets, instruments=["a", "b", "a"])
    jr.write(spectra, tmp_path / f"a.{suffix}")
    again = jr.read(tmp_path / f"a.{suffix}")
    pd.testing.assert_frame_equal(again.targets, spectra.targets)
    assert (again.targets.attrs, list(again.instruments), again.labels) == (
        targets.attrs,
        ["a", "b", "a"],
        None,
    )
    assert list(jr.read(tmp_path / f"a.{suffix}", targets=["x"]).targets) == ["x"]


def test_a_cut_off_file_is_set_aside(tree, save):
    root = tree("{kind}")
    save(zip(AXIS[:12], Y[7], strict=False), "data/oak/7.txt")
    with pytest.warns(JaxramanWarning, match=r"Set aside.*oak/7\.txt"):
        assert jr.read(root).shape == (23, 40)


@pytest.mark.parametrize(
    "pattern",
    [
        "{kind}/day{visit}/{person}.txt",
        "{kind}/K{who}_{visit}.txt",
        "{part}/{kind}/{person} ({visit}).txt",
        "{kind}/patient{who}_day{visit}",
        "{kind}/2026-03-0{visit}_K{who}",
    ],
)
def test_a_word_of_the_names_is_the_group_where_its_spectra_are_alike(tree, pattern):
    assert partition(in_order(jr.read(tree(pattern))).groups) == WHO.tolist()


def test_a_word_whose_spectra_are_not_alike_is_no_group(save, tmp_path):
    for row, spectrum in enumerate(np.random.default_rng(1).normal(size=(24, 40))):
        save(zip(AXIS, spectrum, strict=True), f"data/{KIND[row]}/K{WHO[row]}_{VISIT[row]}.txt")
    assert jr.read(tmp_path / "data").groups is None


def test_numbered_tubes_are_the_groups_and_doses_are_not(table):
    assert partition(jr.read(table({"Tube": 700 + WHO, "Rep": VISIT, "Class": KIND})).groups) == WHO.tolist()
    assert jr.read(table({"Dose": 10 ** (WHO % 4), "Class": KIND})).groups is None


def test_the_kind_of_specimen_is_not_chosen_over_a_column_of_noughts_and_ones(table):
    with pytest.warns(JaxramanWarning, match="any of 'Sample type', 'COVID'"):
        assert jr.read(table({"Sample type": FLUID, "COVID": WHO // 4})).labels is None


def test_a_number_that_every_file_has_names_no_sample(tree, save):
    sheet = save([["Sample", "Class"], *zip(WHO[::3], KIND[::3], strict=True)], "sheet.csv")
    assert list(in_order(jr.read(tree("run7_{who}_{visit}.txt"), labels=sheet)).labels) == KIND
