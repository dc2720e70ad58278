#include "goal/catalog.h"

#include "goal/doctor.h"
#include "report/changes.h"
#include "report/code.h"
#include "report/report.h"
#include "ship/goals.h"

const struct goal goal_table[] = {
	{"why", AFTER_PLANNING, why_goal},
	{"doctor", AFTER_NOTHING, doctor_goal},
	{"test", AFTER_BUILDING_TESTS, test_goal},
	{"time", AFTER_BUILDING_TESTS, time_goal},
	{"report", AFTER_BUILDING, report_goal},
	{"changes", AFTER_BUILDING, changes_goal},
	{"sass", AFTER_BUILDING, sass_goal},
	{"ptx", AFTER_BUILDING, ptx_goal},
	{"warnings", AFTER_PLANNING, warnings_goal},
	{"usage", AFTER_PLANNING, usage_goal},
	{"cargo", AFTER_BUILDING, cargo_goal},
	{"python", AFTER_BUILDING, python_goal},
	{"wheel", AFTER_BUILDING, wheel_goal},
	{"sdist", AFTER_NOTHING, sdist_goal},
	{"outline", AFTER_NOTHING, outline_goal},
	{"compdb", AFTER_PLANNING, compdb_goal},
	{"install", AFTER_BUILDING, install_goal},
	{"uninstall", AFTER_NOTHING, uninstall_goal},
	{NULL, AFTER_NOTHING, NULL},
};
