/* Python's own headers, and the words of .libs that name one of its packages. */
#ifndef KMK_DECLARE_OUTSIDE_PYTHON_H
#define KMK_DECLARE_OUTSIDE_PYTHON_H

#include "cuda/python.h"
#include "declare/outside.h"

/* The Python of this build. Planning asks it once, and keeps the answer in request.planned. */
const struct python *python_of_build(void);

/* Each returns what is wrong, with the fix, or NULL. */
const char *outside_add_python(struct outside *outside);
const char *outside_add_torch(struct outside *outside);
const char *outside_add_pybind11(struct outside *outside);
const char *outside_add_nanobind(struct outside *outside);
const char *outside_add_numpy(struct outside *outside);

#endif
