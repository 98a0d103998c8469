#include "sst/payload.h"

#include <string.h>

#include "fabmark/random.h"

void fm_sst_payload_fill(char *payload, size_t size, uint32_t row, uint64_t version)
{
	struct fm_random random = fm_random_stream(version, row);
	uint64_t word = version;

	for (size_t at = 0; at < size; at += sizeof(word), word = fm_random_next(&random))
		memcpy(payload + at, &word, FM_MIN(sizeof(word), size - at));
}

const char *fm_sst_payload_check(const char *payload, size_t size, uint32_t row,
				 uint64_t least_version, uint64_t most_version)
{
	uint64_t version = 0;

	memcpy(&version, payload, sizeof(version));

	struct fm_random random = fm_random_stream(version, row);

	for (size_t at = sizeof(version); at < size; at += sizeof(version)) {
		uint64_t word = fm_random_next(&random);

		if (memcmp(payload + at, &word, FM_MIN(sizeof(word), size - at)) != 0)
			return "torn";
	}
	return version < least_version || version > most_version ? "out of order" : NULL;
}
