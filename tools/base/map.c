#include "base/map.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"

static struct map_slot *map_slot_for(const struct map *map, const char *key, uint64_t hash)
{
	for (size_t i = hash;; i++) {
		struct map_slot *slot = &map->slots[i & (map->capacity - 1)];

		if (!slot->key || (slot->hash == hash && equal(slot->key, key)))
			return slot;
	}
}

void *map_get(const struct map *map, const char *key)
{
	return map->count ? map_slot_for(map, key, hash_text(0, key))->value : NULL;
}

static void map_enlarge(struct map *map)
{
	struct map old = *map;

	map->capacity = old.capacity ? 2 * old.capacity : 32;
	map->slots = allocate(map->capacity * sizeof(*map->slots));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].key)
			*map_slot_for(map, old.slots[i].key, old.slots[i].hash) = old.slots[i];
	free(old.slots);
}

void map_put(struct map *map, const char *key, void *value)
{
	uint64_t hash = hash_text(0, key);

	if (4 * map->count >= 3 * map->capacity)
		map_enlarge(map);
	struct map_slot *slot = map_slot_for(map, key, hash);
	map->count += !slot->key;
	*slot = (struct map_slot){key, hash, value};
}

bool map_mark(struct map *map, const char *key)
{
	size_t before = map->count;

	map_put(map, key, map);
	return map->count > before;
}

void map_free(struct map *map)
{
	free(map->slots);
	*map = (struct map){0};
}
