"""What earlier releases pickled still opens, and gives the answers that it gave then."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import votefield as vf
from tests.stored_samples import answers, make_samples

FILES = sorted((Path(__file__).parent / "stored").glob("format-*.pickle"))


def load(path):
    return pickle.loads(path.read_bytes())


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_stored_objects_answer_as_they_did(path):
    for name, (item, recorded) in load(path).items():
        for opened in item, pickle.loads(pickle.dumps(item)):
            assert type(opened).__name__ in repr(opened)
            found = answers(name, opened)
            for key, expected in recorded.items():
                if np.asarray(expected).dtype.kind == "f":
                    slack = 2e-6 * np.abs(expected).max() if key == "gradient" else 0
                    np.testing.assert_allclose(found[key], expected, 2e-6, slack, err_msg=name)
                else:
                    np.testing.assert_array_equal(found[key], expected, err_msg=name)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_stored_objects_have_every_attribute_of_new_ones(path):
    stored = load(path)
    for name, new in make_samples().items():
        if name in stored:
            assert vars(stored[name][0]).keys() == vars(new).keys(), name


def test_clusters_of_the_first_format_can_be_cut():
    stored = load(FILES[0])
    clusters = stored["clusters, gaussian"][0]
    assert (clusters.prominence, len(clusters.modes)) == (0, 7)
    blobs = clusters.cut(3)
    assert sorted(map(tuple, np.unique(blobs.labels.reshape(20, 3), axis=0).T)) == [
        (0,),
        (1,),
        (2,),
    ]
    assert len(set(blobs.predict([[0, 0], [7, -7], [14, -14]]))) == 3

    blurred = stored["clusters, blurring"][0]
    with pytest.raises(ValueError, match="blurring=True"):
        blurred.predict([[0, 0]])
    with pytest.raises(ValueError, match="stored without their points"):
        blurred.cut(2)


def test_a_later_format_is_refused():
    state = {**vf.mean_shift([0, 1], bandwidth=1).__getstate__(), "format": 3}
    with pytest.raises(ValueError, match=r"format 3.*Upgrade"):
        vf.Clusters.__new__(vf.Clusters).__setstate__(state)
