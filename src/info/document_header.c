#include "info/document_header.h"

#include <sys/utsname.h>

#include "config.h"
#include "fabmark/offer.h"

/* clang-format off */
static const struct fm_field header_fields[] = {
	FM_FIELD(fm_document_header, format),
	FM_FIELD(fm_document_header, version),
	FM_FIELD(fm_document_header, command),
	FM_FIELD(fm_document_header, host),
	FM_FIELD(fm_document_header, libfabric),
};
FM_SCHEMA(fm_document_header, header_fields);
/* clang-format on */

void fm_document_set_header(struct fm_document_header *header, enum fm_command command)
{
	struct utsname machine = {0};
	char version[16];

	uname(&machine);
	fm_libfabric_version(version, sizeof(version));
	header->format = FM_RESULT_FORMAT;
	fm_set_text(&header->version, PACKAGE_VERSION);
	fm_set_text(&header->command, fm_command_names[command]);
	fm_set_text(&header->host, machine.nodename);
	fm_set_text(&header->libfabric, version);
}

int fm_document_publish(const void *document, fm_render_fn *show, json_t *json,
			const struct fm_options *options, struct fm_error *error)
{
	if (!fm_output_takes_stdout(options))
		show(stdout, document);

	int status =
		options->json ? fm_output_write(options->json, fm_render_json, json, error) : 0;

	json_decref(json);
	return status;
}
