import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
import rasterio.features
import shapely
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GroupKFold, cross_val_score

from rasters import days, discover, read
from releve.warehouse.demo.forest import LEGEND, MAIN_SPECIES, write_forest
from releve.warehouse.errors import StudyError

GROUPS = (["coastal", "blue"], ["green", "yellow"], ["red_edge1", "nir", "nir2"])


@pytest.fixture(scope="module")
def forest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forest")
    write_forest(folder)
    return folder


@pytest.fixture(scope="module")
def sunlit(forest):
    """The brighter half of each reference crown's pixels, indexed by crown and species."""
    [scene] = discover(forest, "imagery").scenes
    bands = read(forest, scene)
    del bands["flag"]
    crowns = geopandas.read_file(forest / "reference_crowns.gpkg")
    with rasterio.open(next(forest.glob("imagery/*.TIF"))) as image:
        shapes = zip(crowns.geometry, crowns.index, strict=True)
        crown = rasterio.features.rasterize(shapes, image.shape, fill=-1, transform=image.transform, dtype="int32")
    pixels = pd.DataFrame({name: band[crown >= 0] for name, band in (bands | {"crown": crown}).items()})
    pixels = pixels[pixels["nir"] >= pixels.groupby("crown")["nir"].transform("median")]
    return pixels.join(crowns["species"], on="crown").set_index(["crown", "species"])


def species_of(table):
    return table.index.get_level_values("species").to_numpy(str)


def out_of_bag(means):
    model = RandomForestClassifier(100, oob_score=True, random_state=0).fit(means, species_of(means))
    return model.classes_[model.oob_decision_function_.argmax(axis=1)]


def contents(folder):
    found = {}
    for path in folder.rglob("*.*"):
        if path.suffix.lower() == ".tif":
            with rasterio.open(path) as raster:
                found[path.name] = raster.read().tobytes()
        else:
            found[path.name] = geopandas.read_file(path).to_csv() if path.suffix == ".gpkg" else path.read_text()
    return found


def test_the_image_is_read_as_worldview2_with_the_reflectance_of_foliage(forest, sunlit):
    found = discover(forest, "imagery")
    assert (days(found.scenes), found.notes) == (["2010-07-10"], [])
    assert list(sunlit) == ["coastal", "blue", "green", "yellow", "red", "red_edge1", "nir", "nir2"]
    spectra = sunlit.groupby("species").mean()
    assert spectra["red"].between(0.02, 0.06).all()
    assert spectra["nir"].between(0.15, 0.55).all()
    # The order in section 3.1 of the paper.
    ranked = spectra["nir"].sort_values().index.tolist()
    assert ranked[:5] == ["Norway spruce", "Scots pine", "European larch", "Douglas fir", "Lawson's cypress"]
    assert ranked[-2:] == ["European hornbeam", "European beech"]


def test_bands_correlate_in_the_papers_three_groups(sunlit):
    correlation = sunlit.groupby("crown").mean().corr()
    for group in GROUPS:
        assert correlation.loc[group, group].min(axis=None) > 0.8
        others = [band for other in GROUPS if other != group for band in other]
        assert correlation.loc[group, others].max(axis=None) < 0.75


def test_species_are_about_as_separable_as_in_the_paper(sunlit):
    means = sunlit.groupby(["crown", "species"]).mean()
    species, predicted = species_of(means), out_of_bag(means)
    accuracy = np.mean(predicted == species)
    assert accuracy == pytest.approx(0.824, abs=0.04)
    assert 0.02 < accuracy - np.mean(out_of_bag(means[["blue", "green", "red", "nir"]]) == species) < 0.1
    is_main = np.isin(species, MAIN_SPECIES)
    assert np.mean(out_of_bag(means[is_main]) == species[is_main]) == pytest.approx(0.959, abs=0.025)
    same_type = [
        LEGEND[one]["parent"] == LEGEND[other]["parent"] for one, other in zip(species, predicted, strict=True)
    ]
    assert np.mean(same_type) > 0.975
    model, crowns = RandomForestClassifier(30, random_state=0), sunlit.index.get_level_values("crown")
    assert cross_val_score(model, sunlit, species_of(sunlit), groups=crowns, cv=GroupKFold(3)).mean() < accuracy - 0.05


def test_reference_crowns_are_true_but_for_the_planted_faults(forest):
    reference = geopandas.read_file(forest / "reference_crowns.gpkg")
    trees = geopandas.read_file(forest / "truth/trees.gpkg")
    image = geopandas.read_file(forest / "zones.gpkg").union_all()
    assert (reference.to_wkb().duplicated().sum(), reference.disjoint(image).sum()) == (1, 1)
    both = reference.drop_duplicates().sjoin(trees, lsuffix="given", rsuffix="true")
    assert both.index.is_unique
    assert len(both) == 1465
    assert both["species_true"].value_counts()[["European beech", "Lawson's cypress"]].tolist() == [247, 42]
    assert both["is_mislabelled"].equals(both["species_given"] != both["species_true"])
    assert trees["is_mislabelled"].sum() == 15


def test_crowns_stems_heights_and_shares_agree(forest):
    crowns, trees = (geopandas.read_file(forest / name) for name in ("crowns.gpkg", "truth/trees.gpkg"))
    assert list(crowns) == ["geometry"]
    assert crowns.is_valid.all()
    assert crowns.contains(trees).all()
    one, other = shapely.STRtree(crowns.geometry).query(crowns.geometry, "intersects")
    assert (one == other).all()
    assert crowns.area.between(16, 120).mean() > 0.95
    shares = pd.read_csv(forest / "truth/shares.csv", index_col="species").sort_index()
    np.testing.assert_allclose(shares, crowns.area.groupby(trees["species"]).agg(["size", "sum"]), atol=0.06)
    with rasterio.open(forest / "canopy_height.tif") as raster:
        height = raster.read(1)
        is_crown = rasterio.features.geometry_mask(crowns.geometry, raster.shape, raster.transform, invert=True)
    assert height[is_crown].min() > 5
    assert np.median(height[~is_crown]) < np.percentile(height[is_crown], 25)


def test_the_seed_decides_everything_and_the_block_nothing(tmp_path, monkeypatch):
    write_forest(tmp_path / "whole", 151)
    write_forest(tmp_path / "other", 151, seed=1)
    monkeypatch.setattr("releve.warehouse.demo.forest.BATCH", 700)
    write_forest(tmp_path / "blocks", 151, block=37)
    whole, blocks, other = (contents(tmp_path / name) for name in ("whole", "blocks", "other"))
    assert [name for name in whole if whole[name] != blocks[name]] == []
    assert sum(whole[name] != other[name] for name in whole) == len(whole) - 2  # all but the zones and the IMD
    assert set(geopandas.read_file(tmp_path / "whole/reference_crowns.gpkg")["species"]) == set(LEGEND)


def test_a_forest_too_small_is_refused(tmp_path):
    with pytest.raises(StudyError, match="150 or more"):
        write_forest(tmp_path, 149)
