import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.spatial import ConvexHull
from skimage.filters import threshold_otsu
from sklearn.decomposition import PCA

from releve.udfs import components
from releve.udfs.continuum import continuum_removed
from releve.udfs.otsu import otsu, threshold_of_high_mode


def by_qhull(spectrum, nm):
    # Two points far below leave the upper corners as the only others.
    points = np.c_[[*nm, nm[0], nm[-1]], [*spectrum, -1, -1]]
    corners = np.sort([own for own in ConvexHull(points).vertices if own < len(nm)])
    return spectrum / np.interp(nm, nm[corners], spectrum[corners])


def test_continuum_removal_equals_division_by_qhulls_hull():
    random = np.random.default_rng(0)
    nm = np.sort(random.uniform(400, 2500, 40))
    spectra = random.uniform(0.01, 0.6, (40, 150)).astype(np.float32)
    expected = np.transpose([by_qhull(own, nm) for own in spectra.T])
    np.testing.assert_allclose(continuum_removed(spectra, nm), expected, rtol=1e-6)


def test_continuum_removal_of_black_negative_and_incomplete_spectra():
    spectra = np.float32([[0, 0, 0, 0], [0.2, -0.1, 0.1, 0.2], [0.2, np.nan, 0.1, 0.2]]).T
    found = continuum_removed(spectra, np.array([400, 500, 500, 700])).T
    np.testing.assert_array_equal(found, [[1, 1, 1, 1], [1, 0, 0.5, 1], [np.nan] * 4])


@pytest.fixture(scope="module")
def mixed():
    """Three sources, and eight bands that mix them with unequal noise."""
    random = np.random.default_rng(0)
    sources = np.array([random.laplace(size=5000), random.uniform(-2, 2, 5000), random.exponential(size=5000)])
    noise = random.normal(size=(2, 8, 5000)) * np.linspace(0.01, 0.06, 8)[:, None]
    spectra = 5 + random.normal(size=(8, 3)) @ sources + noise[0]
    return sources, spectra, components.covariance_of(spectra), noise[0] - noise[1]


def test_principal_components_equal_scikit_learns_signs_and_all(mixed):
    _, spectra, covariance, _ = mixed
    found, expected = components.principal(covariance, 5), PCA(5).fit(spectra.T)
    scores = components.projected(spectra, spectra.mean(axis=1), found.weights)
    np.testing.assert_allclose(scores.T, expected.transform(spectra.T), atol=1e-5)
    np.testing.assert_allclose(found.variance, expected.explained_variance_)
    np.testing.assert_allclose(found.variance_share, expected.explained_variance_ratio_)


def test_mnf_solves_the_generalised_eigenproblem(mixed):
    _, spectra, covariance, differences = mixed
    ratios, vectors = eigh(np.cov(spectra), np.cov(differences) / 2)
    found = components.minimum_noise_fraction(covariance, differences, 8)
    np.testing.assert_allclose(found.variance, ratios[::-1])
    np.testing.assert_allclose(np.abs(found.weights), np.abs(vectors.T[::-1]), rtol=1e-5)
    assert found.variance[3:] == pytest.approx(1, abs=0.1)


def test_ica_unmixes_the_sources_with_the_least_gaussian_first(mixed):
    sources, spectra, covariance, _ = mixed
    scores = components.independent(covariance, spectra, 3).weights @ spectra
    # Their excess kurtosis is 6, 3 and -1.2.
    assert np.abs(np.corrcoef(scores, sources[[2, 0, 1]]).diagonal(3)).min() > 0.99
    np.testing.assert_allclose(np.cov(scores), np.eye(3), atol=1e-6)


def test_constant_and_repeated_bands_add_no_component(mixed):
    spectra = np.vstack([mixed[1][:2], mixed[1][:1], np.ones(5000)])
    covariance = components.covariance_of(spectra)
    assert components.independent(covariance, spectra, 4).variance == pytest.approx([1, 1, 0, 0])
    assert components.minimum_noise_fraction(covariance, np.diff(spectra), 4).variance[2:] == pytest.approx(0, abs=1e-4)


def test_otsu_splits_as_scikit_image_does():
    values = np.random.default_rng(0).poisson([30, 30, 55], (1000, 3)).ravel()
    assert otsu(values)[0] == threshold_otsu(values) + 0.5


def test_a_small_group_is_found_beyond_two_large_ones_and_none_without_it():
    random = np.random.default_rng(0)
    land, pond = random.normal([-0.8, -0.4], 0.03, (5000, 2)).ravel(), random.normal(0.3, 0.03, 40)
    assert otsu(np.r_[land, pond])[0] < -0.5
    assert land.max() < threshold_of_high_mode(np.r_[land, pond, 1e6, np.nan], 0) < pond.min()
    assert threshold_of_high_mode(land, 0) is None
    assert threshold_of_high_mode(random.normal(0.3, 0.03, 5000), 0) is None
