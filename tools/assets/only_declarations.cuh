/*
 * For KERNELS_ONLY, at the top of a preprocessed text. Only the compiler knows a template's
 * arguments. It spells them in __PRETTY_FUNCTION__, as in "void k(T *) [with T = float; unsigned
 * int N = 4U]"; for clang, commas part them. The functions halve that text, to stay within C++11's
 * depth of recursion.
 */
__attribute__((device)) constexpr bool kmk_only_ends(const char *at, bool number)
{
	return *at == ';' || *at == ',' || *at == ']' ||
	       (number && (*at == 'U' || *at == 'L') && kmk_only_ends(at + 1, number));
}

__attribute__((device)) constexpr bool kmk_only_is(const char *at, const char *wanted, bool number)
{
	return *at == ' ' ? kmk_only_is(at + 1, wanted, number)
	       : !*wanted ? kmk_only_ends(at, number)
	                  : *at == *wanted && kmk_only_is(at + 1, wanted + 1, number);
}

/* Whether the name has an argument such as "N=4", apart from spaces and a number's suffix. */
__attribute__((device)) constexpr bool kmk_only_has(const char *name, unsigned long size,
                                                    const char *wanted, bool number)
{
	return size == 1 ? *name == ' ' && kmk_only_is(name, wanted, number)
	                 : kmk_only_has(name, size / 2, wanted, number) ||
	                           kmk_only_has(name + size / 2, size - size / 2, wanted, number);
}

__attribute__((device)) constexpr int kmk_only_mix(unsigned long long first, unsigned second)
{
	return static_cast<int>((first << 32 | second) * 0x9e3779b97f4a7c15U >> 33);
}

/* A hash that tells the instances of a template apart. Two with one id are both compiled. */
__attribute__((device)) constexpr int kmk_only_id(const char *name, unsigned long size)
{
	return size == 1 ? *name & 255
	                 : kmk_only_mix(kmk_only_id(name, size / 2),
	                                kmk_only_id(name + size / 2, size - size / 2));
}

template <int N> struct kmk_only_number {
	static const int value = N;
};

/* A word that matches instantiates this, which leaves its number in the PTX. */
template <int WORD> __attribute__((device, used)) void kmk_only_matched()
{
}

template <int WORD, bool MATCHES> struct kmk_only_word {
	enum { matches = 0 };
	static __attribute__((device, always_inline)) void note()
	{
	}
};

template <int WORD> struct kmk_only_word<WORD, true> {
	enum { matches = 1 };
	static __attribute__((device, always_inline)) void note()
	{
		(void)&kmk_only_matched<WORD>;
	}
};

static inline __attribute__((device, always_inline)) void kmk_only_leave(const char *name);
