"""Each generated C++ signature leads to the operation that torch means by it."""

import pickle
import runpy

import pytest

from harness import compare, tools

pytestmark = pytest.mark.sweep
TRIALS = tools.ROOT / "tests/extensions/signature_trials.py"

# These may raise where torch returns. Whatever they do return must agree.
REFUSALS = {
    "ATen takes shapes or values that torch's Python interface refuses, and so does the runtime": """
        adaptive_avg_pool3d addbmm_ binary_cross_entropy binary_cross_entropy_with_logits embedding
        fake_quantize_per_tensor_affine glu_backward hardswish_backward hardtanh_backward margin_ranking_loss
        multi_margin_loss native_batch_norm native_group_norm reflection_pad1d_backward replication_pad1d_backward""",
    "the runtime takes the output's size or scale factors, and not both": """
        upsample_bicubic2d upsample_bilinear2d upsample_linear1d upsample_nearest1d upsample_nearest2d
        upsample_nearest3d upsample_trilinear3d""",
    "a tensor cannot be laid over another's memory with new strides": "set_",
}
DIFFERENCES = {
    "the memory is uninitialised": """
        empty empty_like empty_permuted empty_strided new_empty new_empty_strided resize_ resize_as_""",
    "torch.ops gives Python the dtype's number": "promote_types result_type",
    "vectors are defined up to sign and order": "linalg_eig linalg_eigh linalg_svd",
    "below the rank that rcond sets, LAPACK's drivers give different approximations": "linalg_lstsq",
    "torch divides zero by zero, for no samples or repeated coordinates": "fft_rfftfreq gradient",
    "torch overwrites a scalar `aweights`": "cov",
}


def names_in(table):
    return {name for names in table.values() for name in names.split()}


def test_seeded_calls_give_the_results_of_torch(tmp_path):
    sync = runpy.run_path(str(tools.ROOT / "scripts/sync_cpp_mappings.py"))
    lines = [line for path in (sync["HEADERS"] / "generated").iterdir() for line in path.read_text().splitlines()]
    signatures = {found[2] for line in lines if (found := sync["DEFINITION"].search(line))}
    (tmp_path / "served").write_text("\n".join(filter(sync["is_served"], signatures)))
    tools.run([tools.TORCH_PYTHON, TRIALS, "torch", tmp_path / "expected", tmp_path / "served"])
    tools.run([tools.PADDLE_PYTHON, TRIALS, "paddle", tmp_path / "expected", tmp_path / "actual"])
    rows, results = (pickle.loads((tmp_path / name).read_bytes()) for name in ("expected", "actual"))

    problems, agreeing = [], {row[0] for row in rows}
    for (overload, _, _, expected), actual in zip(rows, results):
        name, found = overload.partition(".")[0], list(compare.differences(expected, actual, overload))
        if found:
            agreeing.discard(overload)
        if name not in names_in(DIFFERENCES) and not (actual[0] == "error" and name in names_in(REFUSALS)):
            problems += found[:1]
    print(f"{len(rows)} calls of {len({row[0] for row in rows})} overloads; {len(agreeing)} overloads agree in all")
    assert len(agreeing) > 1000
    assert not problems, "\n".join(problems)
