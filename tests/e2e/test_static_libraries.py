"""A function in the executable is the application's, unless a library that has such names is linked in."""

import pytest


@pytest.mark.parametrize("flags, category", [("", "Exe"), ("-DBLAS -l:libblas.a -lgfortran", "Math")])
def test_a_name_like_blas_is_math_only_beside_blas(ov, build, flags, category):
    report = ov.collect([build("own_dgemm.c", flags=flags)], rate=1000).report()

    assert report["functions"][0]["name"].startswith("dgemm")
    assert report["functions"][0]["categories_pct"][category] > 90
