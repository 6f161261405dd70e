from contextlib import closing

import numpy as np
import pytest
from scipy.linalg import eigh

from releve.sql import catalogue
from releve.udfs.continuum import continuum_removed
from releve.warehouse.errors import StudyError
from releve.warehouse.features.index_files import known_indices
from releve.warehouse.grid import Window
from releve.warehouse.study import Study
from releve.warehouse.workflow import Workflow
from studies import TRUTH, build, edit, frame, rows, save_raster, small_study

NM = np.r_[400:1000:10, 1500:1700:20, 2100:2300:20].astype(float)
IN_FILE = np.random.default_rng(0).permutation(len(NM))
NAMES = [f"w{nm:.0f}" for nm in NM]
FEATURES = {
    "derivative": True,
    "continuum_removed": True,
    "components": {"pca": 3, "mnf": 2, "ica": 2},
    "indices": "all",
    "index_file": "mine.csv",
}


def cube(seed=0):
    random = np.random.default_rng(seed)
    leaf = np.interp(NM, [400, 550, 670, 720, 760, 1000, 1650, 2300], [300, 800, 300, 2600, 4200, 4000, 2400, 900])
    species = leaf[:, None] * (1 + 0.1 * np.sin(NM[:, None] / 90 + np.arange(3)))
    light = np.linspace(0.8, 1.2, len(TRUTH))[:, None]
    return (species[:, TRUTH] * light + random.normal(0, 20, (len(NM), *TRUTH.shape))).astype(np.int16)


def cube_study(root, nm=NM, **features):
    """Its bands are shuffled, and its wavelengths are in micrometres."""
    small_study(root, years=(), sensors__drone__scale=1e-4, sensors__drone__wavelengths="bands.csv")
    order = IN_FILE if nm is NM else np.arange(len(nm))
    values = cube()[order] if nm is NM else np.ones((len(nm), 4, 4), np.int16)
    save_raster(root / "imagery" / "2020-06-15.tif", values)
    (root / "bands.csv").write_text("wavelength\n" + "\n".join(str(own / 1000) for own in nm[order]))
    (root / "mine.csv").write_text(
        "Name;Formula\nedge;=R745 / R705\nmix;sqrt(N) + Rmean(500, 520) ^ 2 - Rmin(650, 700)\n"
    )
    edit(root, sensors__drone__bands=[f"w{own:.0f}" for own in nm[order]], main__features=features)
    return root


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = cube_study(tmp_path_factory.mktemp("cube"), **FEATURES)
    edit(
        root, layers__zone={"path": "zone.tif", "kind": "classes"}, main__masks={"out": "zone = 1", "odd": "pca1 > 99"}
    )
    save_raster(root / "zone.tif", (np.indices(TRUTH.shape)[0] >= 50).astype(np.uint8))
    build(root, "features")
    found = frame(root, 'select features_main.*, "row", col from features_main join samples using (sample_id)')
    return root, found, cube()[:, found["row"], found["col"]] * 1e-4


def test_derivative_and_continuum_follow_the_wavelengths(built):
    _, found, spectra = built
    slopes = dict(zip(NAMES, np.diff(spectra, axis=0) / np.diff(NM)[:, None], strict=False))
    assert {name for name in slopes if f"deriv_{name}" not in found} == {"w990", "w1680"}
    for name in slopes.keys() - {"w990", "w1680"}:
        np.testing.assert_allclose(found[f"deriv_{name}"], slopes[name], atol=1e-8)
    removed = found[[f"cr_{name}" for name in NAMES[1:-1]]].to_numpy().T
    np.testing.assert_allclose(removed, continuum_removed(spectra, NM)[1:-1], rtol=1e-5)


def test_indices_by_wavelength_equal_a_plain_calculation(built):
    _, found, spectra = built
    r = {nm: np.array([np.interp(nm, NM, own) for own in spectra.T]) for nm in range(670, 781)}
    slopes, middles = np.diff(spectra, axis=0) / 10, NM[:-1] + 5
    edge, green, steep = ((middles > a) & (middles < b) for a, b in ((650, 750), (500, 550), (680, 750)))
    nir = found[next(name for name, band in Study(built[0]).sensors["drone"].bands.items() if band.symbol == "N")]
    expected = {
        "reip": 700 + 40 * ((r[670] + r[780]) / 2 - r[700]) / (r[740] - r[700]),
        "rvsi": (r[714] + r[752]) / 2 - r[733],
        "egfr": slopes[edge].max(axis=0) / slopes[green].max(axis=0),
        "boochs": slopes[NM[:-1] == 700][0],
        "edge": r[745] / r[705],
        "mix": nir**0.5 + spectra[10:13].mean(axis=0) ** 2 - spectra[25:31].min(axis=0),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=1e-4, atol=1e-7, err_msg=name)
    assert (found["reip_peak"] == middles[steep][slopes[steep].argmax(axis=0)]).mean() > 0.98  # but for ties
    assert "ndwi_nb" not in found and "nirvp" not in found and {"bai", "bai_2", "ndwi"} <= {*found}


def test_components_are_those_of_the_unmasked_image(built):
    root, found, spectra = built
    image = cube()[:, :50] * 1e-4
    cells, differences = image.reshape(len(NM), -1), (image[:, 1:, 1:] - image[:, :-1, :-1]).reshape(len(NM), -1)
    for method, noise in (("pca", None), ("mnf", np.cov(differences) / 2)):
        variances, vectors = eigh(np.cov(cells), noise)
        scores = vectors[:, -2] @ (spectra - cells.mean(axis=1, keepdims=True))
        np.testing.assert_allclose(np.abs(found[f"{method}2"]), np.abs(scores), atol=1e-4 * scores.std())
        stored = rows(root, f"select variance from components where method = '{method}' and component = 2")
        assert stored == [(pytest.approx(variances[-2], rel=1e-4),)]
    loadings = frame(root, "from component_loadings where method = 'ica' and component = 1 order by wavelength_nm")
    np.testing.assert_allclose(found["ica1"], loadings["weight"] @ (spectra - loadings[["mean"]].values), atol=1e-4)


def test_the_map_reads_only_what_it_uses_and_gets_the_samples_values(built):
    root, found, _ = built
    step, inside = Workflow(Study(root)).steps["main/map/drone/2020"], np.zeros((70, 100), bool)
    found = found.sort_values(["row", "col"])
    inside[found["row"] + 5, found["col"] + 5] = True
    for names in (["deriv_w700", "w400"], ["mnf2", "cr_w670", "reip"]):
        with step.features(names) as reader:
            np.testing.assert_array_equal(reader.in_window(Window(-5, -5, 70, 100), inside).features, found[names])
    with closing(step._reading.reader(["deriv_w700", "w400"], masks=())) as reader:
        assert {own.band for own in reader._query.inputs} == {"w400", "w700", "w710"}


def test_a_new_scene_leaves_the_components_alone_and_another_unit_does_not(tmp_path):
    root = small_study(tmp_path, main__features={"components": {"pca": 20}})
    assert Study(root).experiments["main"].plan.names[4:] == ["pca1", "pca2", "pca3", "pca4"]
    build(root, "components")
    small_study(root, years=(2021,), main__features={"components": {"pca": 20}})
    assert "main/components" not in build(root, "components")
    edit(root, sensors__drone__scale=1e-4)
    assert "main/components" in build(root, "components")


def test_a_full_cube_has_the_papers_indices_and_more(tmp_path):
    names = (
        Study(cube_study(tmp_path, np.arange(400.0, 2501, 5), indices="all", bands=[])).experiments["main"].plan.names
    )
    papers = (
        "reip egfr egfn mari rvsi gi datt2 datt5 gndvi_nb sipi_nb npci_nb evi_nb msr mtvi2 rvi_nb ndvigb optvi ndvi"
    )
    assert len(names) > 300 and {*papers.split()} <= {*names}
    assert {name.lower() for name in known_indices().keys() - catalogue.formulas().keys()} <= {*names}


@pytest.mark.parametrize(
    ("features", "line", "message"),
    [
        ({"indices": "NDWI_nb"}, "", "NDWI_nb .* needs R1240, but no band lies within 15 nm"),
        ({"indices": "riep"}, "", 'Did you mean "REIP"'),
        ({}, "gap,Dmax(900; 1600)", "narrow bands do not cover"),
        ({}, "same,R995 / R1000", "R995 and R1000, which are the same band"),
        ({}, "ndvi,R800 / R670", r"mine.csv, line 2: there already is an index ndvi"),
        ({}, "code,__import__('os').getcwd()", "line 2: code is .* is not allowed"),
        ({}, "typo,R800 / r670", "r670 is unknown"),
        ({}, "open,(R800 / R670", "Check its brackets"),
        ({}, 'comma,"0,5 * R670"', "a point in decimals"),
    ],
)
def test_an_index_that_cannot_be_computed_is_explained(tmp_path, features, line, message):
    cube_study(tmp_path, NM.copy(), index_file="mine.csv", **features)
    (tmp_path / "mine.csv").write_text(f"name,formula\n{line or 'fine,R800'}\n")
    with pytest.raises(StudyError, match=message):
        _ = Study(tmp_path).experiments["main"].plan


@pytest.mark.parametrize("features", [{"derivative": True}, {"continuum_removed": True}, {"indices": "REIP"}])
def test_bands_without_wavelengths_are_explained(tmp_path, features):
    small_study(tmp_path, years=(), main__features=features)
    save_raster(tmp_path / "imagery" / "2020-06-15.tif", cube()[:20])
    with pytest.raises(StudyError, match="Set wavelengths for the sensor"):
        _ = Study(tmp_path).experiments["main"].plan
