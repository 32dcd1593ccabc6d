"""A tensor's storage ends with its last holder."""

import pytest
from variants import assert_both_versions, versions

from fencepost.render.advice import advice

HEAD = """#include <torch/extension.h>
__global__ void k(float* p) { p[0] = 0; }
using torch::Tensor;
"""
START = """void run(Tensor x, int64_t n) {
  TORCH_CHECK(x.is_cuda() && x.dim() == 2 && x.size(0) > 1 && x.size(1) > 1 && x.scalar_type() == torch::kFloat);
  const auto o = x.options(); float* p;
"""
PROGRAMS = {
    "a contiguous copy": "«|auto t = x.contiguous();» p = «x.contiguous()|t».data_ptr<float>();",
    "a copy of a transposed tensor": """auto a = torch::zeros({2, 3}, o), b = «a.t()|a»;
        p = b.contiguous().data_ptr<float>();""",
    "a conversion": """auto a = torch::zeros({2}, o.dtype(torch::«kHalf|kFloat»));
        p = a.to(torch::kFloat).data_ptr<float>();""",
    "a move to the device": "auto a = «torch::zeros({2})|torch::zeros({2}, o)»; p = a.cuda().data_ptr<float>();",
    "a result": "«|auto t = x * 2;» p = «(x * 2)|t».data_ptr<float>();",
    "a scope": "Tensor kept; { auto t = at::empty({2}, o); p = t.data_ptr<float>(); «|kept = t;» }",
    "an assignment": "auto t = torch::empty({2}, o); p = t.data_ptr<float>(); t = t «+|+=» 1;",
    "a view": """Tensor kept;
        { auto t = torch::empty({4}, o); p = t.data_ptr<float>(); kept = t.slice(0, 1)«.clone()|»; }""",
    "a resize for some sizes": """TORCH_CHECK(n > 0 && n <= «9|8»); auto t = torch::empty({8}, o);
        p = t.data_ptr<float>(); t.resize_({n});""",
    "a result that needs more room": """auto t = torch::empty({«1|2», 3}, o); p = t.data_ptr<float>();
        at::exp_out(t, torch::ones({3, 2}, o));""",
    "a move": "auto t = torch::empty({2}, o); p = t.data_ptr<float>(); «{|» auto u = std::move(t); «}|»",
    "a reset": "auto t = torch::empty({2}, o), u = t; p = t.data_ptr<float>(); t.reset(); «u.reset();|»",
    "a parameter": """auto f = [](Tensor t) { return t.data_ptr<float>(); };
        auto t = torch::empty({2}, o); p = f(«t.clone()|t»);""",
    "a list": """std::vector<Tensor> all; all.push_back(torch::empty({2}, o)); p = all[0].data_ptr<float>();
        all.push_back(x); «all.clear();|»""",
    "parts": "auto parts = torch::empty({4}, o).chunk(2); p = parts[1].data_ptr<float>(); parts.«clear|pop_back»();",
    "a tuple": """auto both = torch::zeros({4}, o).sort(); p = std::get<0>(both).data_ptr<float>();
        std::get<«0|1»>(both) = x;""",
    "an optional": "c10::optional<Tensor> t = torch::empty({2}, o); p = t->data_ptr<float>(); «t.reset();|»",
    "a branch": "auto t = torch::empty({2}, o); p = t.data_ptr<float>(); if (n == 7) { t = x; «|return;» }",
    "a loop that lends it": """auto t = torch::empty({2}, o); p = t.data_ptr<float>();
        for (int64_t i = 0; i < n; i++) { Tensor u = t; k<<<1, 1>>>(u.data_ptr<float>()); } «t = x;|»""",
    "a loop that makes it": """p = x.data_ptr<float>();
        for (int i = 0; i < 2; i++) { auto t = torch::empty({2}, o); «p = t.data_ptr<float>();|» }""",
}
SOUND = {
    "a temporary in a launch": """for (int64_t i = 0; i < n; i++) k<<<1, 1>>>(x.contiguous().data_ptr<float>());
        k<<<1, 1>>>(x.contiguous().data_ptr<float>()); return;""",
    "a copy of what is contiguous": "TORCH_CHECK(x.is_contiguous()); p = x.contiguous().data_ptr<float>();",
    "two copies": "auto t = x.contiguous(); p = t.data_ptr<float>(); x.contiguous();",
    "a reshape that may be a view": """auto t = torch::empty({4, 4}, o);
        p = t.slice(1, 0, 2).reshape({2, 2, 2}).data_ptr<float>();""",
    "a view in place": "auto t = torch::empty({2}, o); { auto u = t; u.unsqueeze_(0); } p = t.data_ptr<float>();",
    "a resize": "auto t = torch::empty({2}, o); { auto u = t; u.resize_({9}); } p = t.data_ptr<float>();",
    "a result in place": "auto t = torch::empty({2}, o); { auto u = t.zero_(); } p = t.data_ptr<float>();",
    "a borrowed tensor": """auto t = torch::empty({2}, o); { auto u = t.expect_contiguous(); }
        p = t.data_ptr<float>();""",
    "a loop that keeps it": """TORCH_CHECK(n > 0); Tensor kept;
        { auto t = torch::empty({2}, o); p = t.data_ptr<float>(); for (int64_t i = 0; i < n; i++) kept = t; }""",
    "a resize within its storage": """auto t = torch::empty({9}, o); t.resize_({2}); p = t.data_ptr<float>();
        t.resize_({9});""",
    "a view of what is resized": """auto t = torch::empty({4}, o), u = t.slice(0, 1); t.resize_({9});
        p = u.data_ptr<float>();""",
    "a static": "static Tensor t = torch::empty({2}, o); p = t.data_ptr<float>();",
    "a blob": """auto t = torch::empty({2}, o); p = t.data_ptr<float>(); torch::from_blob(p, {2}, o);""",
}


def program(body):
    return f"{HEAD}{START}{body}\nk<<<1, 1>>>(p); }}"


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_pointer_that_outlives_its_tensor(checked, name):
    assert_both_versions(checked, program(PROGRAMS[name]), "use-after-free")


@pytest.mark.parametrize("name", SOUND)
def test_a_tensor_that_lives_long_enough(checked, name):
    assert checked(program(SOUND[name])).verdict == "safe"


def test_the_cause_is_where_the_temporary_ends(checked):
    (finding,) = checked(program(versions(PROGRAMS["a contiguous copy"])[0])).findings
    assert (finding.line, finding.cause.line, finding.group) == (2, 7, "ordinary")


@pytest.mark.parametrize(("name", "words"), [("a scope", "in a variable"), ("a resize for some sizes", "again after")])
def test_the_advice_goes_by_how_the_storage_ends(checked, name, words):
    assert words in advice(checked(versions(program(PROGRAMS[name]))[0]).findings[0])


BLOB_USES = [
    *("t * 2", "t.to(torch::kCUDA)", "torch::empty({4}).copy_(t)", "t.slice(0, 1).sum()", "t[0].item<float>()"),
    *("t[0].item()", "t.relu_()", "t.zero_()", "t.copy_(torch::ones({4}))", "torch::ones({4}).pow_(t)", "t.erfinv_()"),
    *(
        "at::exp_out(t, torch::ones({4}))",
        "auto u = torch::empty({4}); at::exp_out(u, t)",
        "torch::ones({4}).hypot_(t)",
    ),
]


@pytest.mark.parametrize("use", BLOB_USES)
def test_a_blob_whose_buffer_is_gone(checked, use):
    source = f"""{HEAD}
        Tensor made() {{ std::vector<float> v(4); return torch::from_blob(v.data(), {{4}})«|.clone()»; }}
        void run() {{ auto t = made(); {use}; }}"""
    assert_both_versions(checked, source, "use-after-free")


def test_the_shape_of_such_a_blob_can_still_be_used(checked):
    source = f"""{HEAD} Tensor made() {{ float v[4]; return torch::from_blob(v, {{4}}); }}
        void run() {{ auto t = made(); torch::zeros_like(t); t.view({{2, 2}}); t.new_ones({{2}});
            torch::ones({{4}}).type_as(t).expand_as(t).view_as(t).reshape_as(t).resize_as_(t);
            torch::ones({{2, 2}}).t().reshape_as(t); }}"""
    assert checked(source).verdict == "safe"


def test_an_operation_with_no_model_may_use_such_a_blob(checked):
    source = f"""{HEAD} Tensor made() {{ float v[4]; return torch::from_blob(v, {{4}}); }}
        void run() {{ made().erfinv(); }}"""
    assert checked(source).verdict == "unknown"
