"""Reading an HDF5 file opens no other, loads no plugin, and keeps to its limits."""

import os
import resource
import subprocess

import h5py
import numpy as np
import pytest

# What a file that has been read whole gets, for want of a spec.
WAS_READ = "is from TAO"


def refusal(folder, **environment):
    """The memory cap leaves room for LibTorch's libraries, and not for 400 million values."""
    cap = 1 << 30
    return subprocess.run(
        ["dstrain", "export", "-m", "model.hdf5"],
        cwd=folder,
        env=os.environ | environment,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)),
        capture_output=True,
        text=True,
    ).stderr


@pytest.fixture
def other(tmp_path):
    """Weights that would be refused, for their NaN, if they were read."""
    with h5py.File(tmp_path / "other.hdf5", "w") as file:
        file["weights/conv/conv/bias:0"] = np.full(4, np.nan, np.float32)
    return str(tmp_path / "other.hdf5")


@pytest.mark.parametrize("name", ["model_weights", "conv"])
def test_links_to_other_files_are_not_followed(tmp_path, other, name):
    with h5py.File(tmp_path / "model.hdf5", "w") as file:
        file[name] = h5py.ExternalLink(other, "weights")
    assert WAS_READ in refusal(tmp_path)


def test_external_storage_is_refused(tmp_path, other):
    with h5py.File(tmp_path / "model.hdf5", "w") as file:
        file.create_dataset("conv/conv/bias:0", (4,), np.float32, external=[(other, 0, 16)])
    assert "conv/conv/bias:0 is kept in another file" in refusal(tmp_path)


def test_a_virtual_array_is_refused(tmp_path, other):
    layout = h5py.VirtualLayout((4,), np.float32)
    layout[:] = h5py.VirtualSource(other, "weights/conv/conv/bias:0", (4,))
    with h5py.File(tmp_path / "model.hdf5", "w") as file:
        file.create_virtual_dataset("bias:0", layout)
    assert "bias:0 is kept in another file" in refusal(tmp_path)


def test_an_unknown_filter_loads_no_plugin(tmp_path):
    (tmp_path / "libfilter.so").write_text("not a library")
    with h5py.File(tmp_path / "model.hdf5", "w") as file:
        array = file.create_dataset(
            "bias:0", (4,), np.float32, chunks=(4,), compression=300, allow_unknown_filter=True
        )
        array.id.write_direct_chunk((0,), bytes(16))
    log = refusal(tmp_path, HDF5_PLUGIN_PATH=str(tmp_path), LD_DEBUG="files")
    assert "cannot read bias:0" in log
    assert "libfilter.so" not in log


@pytest.mark.parametrize("shape", [(399_000_000,), (1 << 20, 1 << 20, 1 << 10, 1 << 10)])
def test_a_small_file_cannot_claim_gigabytes(tmp_path, shape):
    with h5py.File(tmp_path / "model.hdf5", "w") as file:
        file.create_dataset("kernel:0", shape, np.float32, chunks=(1,) * len(shape))
    assert "over the limit of 400,000,000 values, or of 100 for each" in refusal(tmp_path)


def test_groups_cannot_nest_without_end(tmp_path):
    with h5py.File(tmp_path / "model.hdf5", "w") as file:
        file.create_group("/".join("g" * 600))
    assert "of 1,000 bytes in a name" in refusal(tmp_path)
