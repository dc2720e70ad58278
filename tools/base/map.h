/* Hash tables from borrowed strings to pointers. A zeroed map is empty. */
#ifndef KMK_BASE_MAP_H
#define KMK_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map {
	struct map_slot {
		const char *key;
		uint64_t hash;
		void *value;
	} * slots;
	size_t count, capacity;
};

void *map_get(const struct map *map, const char *key);
void map_put(struct map *map, const char *key, void *value);
/* For a map used as a set: adds the key, and tells whether it was new. */
bool map_mark(struct map *map, const char *key);
void map_free(struct map *map);

#endif
