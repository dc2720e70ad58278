#include "analysis/kernel_name.h"
#include "unit.h"

TEST(a_kernel_is_named_without_its_result_and_parameters)
{
	CHECK_TEXT(kernel_short_name("_ZN3ops4fillIiEEvPT_"), "ops::fill<int>");
	CHECK_TEXT(kernel_template_name("_ZN3ops4fillIiEEvPT_"), "ops::fill");
	CHECK_TEXT(kernel_stable_name("_Z5scalePfi"), "scale(float*, int)");
	CHECK_TEXT(kernel_short_name("plain_c"), "plain_c");
}

TEST(a_nameless_namespace_is_the_same_in_any_folder)
{
	const char *here = "_ZN36_GLOBAL__N__0123abcd_4_k_cu_89abcdef1fEv";
	const char *there = "_ZN36_GLOBAL__N__fedc4321_4_k_cu_765432101fEv";

	CHECK_TEXT(kernel_unhashed_symbol(here), kernel_unhashed_symbol(there));
	CHECK_TEXT(kernel_short_name(here), "f");
}
