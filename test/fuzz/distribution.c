/* A file of sizes. What is accepted must draw sizes of its classes, and survive saving. */
#include "fabmark/distribution.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fm_format("%.*s", (int)size, size ? (const char *)data : "");
	struct fm_error error = {0};
	struct fm_distribution *read = fm_distribution_parse("sizes", text, &error);

	free(text);
	if (!read) {
		require_refusal(&error);
		return 0;
	}
	require(read->class_count >= 1 && read->class_count <= FM_MAX_SIZE_CLASSES);
	for (size_t i = 0; i < read->class_count; i++) {
		for (uint32_t place = 0; place < FM_PLACES; place += 4369) {
			uint32_t drawn = fm_distribution_size(read, i, (uint16_t)place);

			require(drawn >= 1 && drawn >= read->classes[i].whole.least &&
				drawn <= read->classes[i].whole.most);
		}
	}

	json_t *saved = fm_distribution_to_json(read);
	struct fm_distribution *again = fm_distribution_from_json(saved, &error);

	require(again != NULL);
	json_decref(saved);
	fm_distribution_free(again);
	fm_distribution_free(read);
	return 0;
}
