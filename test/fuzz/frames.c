/* Bytes on a control connection, down to the task, survey, figures or error in a message. */
#include "control/frame.h"
#include "spoil.h"
#include "test/unit/record_json.h"

static void read_task(const json_t *message)
{
	struct fm_task task;
	struct fm_error error = {0};

	if (fm_task_from_json(message, &task, &error) == 0)
		fm_task_free(&task);
	else
		require_refusal(&error);
}

static void read_survey(const json_t *message, const struct fm_settings *settings)
{
	struct fm_site *site = NULL;
	struct fm_error error = {0};

	if (fm_site_from_survey(message, "a", "", &site, &error) < 0) {
		require(error.text[0] != '\0');
		return;
	}

	struct fm_placement placements[] = {{site, 0, .threads = 1}, {site, 1, .threads = 2}};
	size_t count = 0;

	fm_place(&(struct fm_place_request){.settings = settings,
					    .placements = placements,
					    .agent_count = 2},
		 1);
	free(fm_list_stacks((const struct fm_site *[]){site, site}, 2, settings, &count));
	free(placements[0].cpus);
	free(placements[1].cpus);
	fm_site_free(site);
}

static void read_figures(const json_t *message, const struct fm_settings *settings)
{
	const struct fm_offer offer = {.provider = "p", .link_speed = 1000};
	struct fm_entry entry;
	struct fm_record record;
	struct fm_error error = {0};

	fm_entry_init_pair(&entry, "case", settings, 0, 1);
	entry.parts[entry.part_count++] = (struct fm_part){FM_OP_READ, 8, 1, 0};

	struct fm_task *tasks = fm_entry_tasks(&entry, 2);

	fm_record_init(&record, &entry);
	fm_record_begin(&record, 2);
	for (uint32_t agent = 0; agent < 2; agent++)
		fm_record_placement(
			&record, agent,
			&(struct fm_placement){
				.agent = agent, .threads = 1, .offer = &offer, .cpus = &(int){0}},
			&tasks[agent], "a");
	if (!fm_at(message, "index"))
		add_json_report(&record, 0, message);
	else if (!(fm_number_at(message, "index") >= 5000))
		add_json_interval(&record, 0, message);
	fm_record_finish(&record, NULL);
	fm_record_check(&record, &error);
	json_decref(json_row(&record, &error));
	fm_record_free(&record);
	fm_tasks_free(tasks, 2);
	fm_entry_free(&entry);
}

static void read_failure(const json_t *message)
{
	struct fm_error_message error;
	struct fm_failure_facts facts;

	FM_READ(fm_error_message, &error, message);
	FM_READ(fm_failure_facts, &facts, message);
	fm_diagnose_host("a", &error.resources, error.text);
	fm_diagnose(&facts, error.text);
	FM_CLEAR(fm_error_message, &error);
	FM_CLEAR(fm_failure_facts, &facts);
}

static void read_message(json_t *message)
{
	struct fm_settings settings;

	if (!message)
		return;
	fm_settings_init(&settings);
	/* So that no window holds so many intervals as to slow the search. */
	settings.interval_ns = UINT64_C(1) << 58;
	read_task(message);
	read_failure(message);
	read_survey(message, &settings);
	read_figures(message, &settings);
	json_decref(message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input_file file = input_file(data, size);
	size_t limit = size % 2 ? FM_FRAME_LIMIT_STRANGER : 1 << 20;
	struct fm_frame_reader reader = {0};
	struct fm_frame frame;
	char printable[64];

	while (fm_frame_read(&reader, file.descriptor, limit, &frame) == FM_FRAME_WHOLE) {
		require(frame.length <= limit && frame.bytes[frame.length] == '\0');
		fm_copy_printable(printable, sizeof(printable), frame.bytes);
		require(strchr(printable, '\033') == NULL);
		read_message(fm_frame_to_json(&frame));
		free(frame.bytes);
	}
	fm_frame_reader_clear(&reader);
	close(file.descriptor);

	/* A mutation seldom keeps a header true, so the bytes also get a try as a body. */
	read_message(json_loadb((const char *)data, size, 0, NULL));
	return 0;
}
