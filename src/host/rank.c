#include "xperf/host/rank.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "xperf/base/file.h"
#include "xperf/base/hash.h"
#include "xperf/base/text.h"
#include "xperf/base/vector.h"
#include "xperf/host/pseudo.h"
#include "xperf/host/system.h"

/* Slurm numbers batch scripts and interactive shells from here up. */
#define FIRST_SPECIAL_STEP UINT32_C(0xfffffff0)

enum {
	LONGEST_LABEL = 40,
	MOST_ANCESTORS = 16
};

/* Names of environment variables. */
struct launcher_signs {
	const char *rank;
	const char *proof; /* must be set as well */
	const char *rank_count;
	const char *ranks_on_node;
	const char *ids[2]; /* what people know the job by */
	const char *nonces[3]; /* differ between launches that have the same id */
	bool is_slurm;
	bool is_hydra;
};

/* An mpirun inside a batch job starts its daemons through the batch system, whose variables the
 * ranks inherit. So the launchers of MPI come first, and the protocols that all of them speak last.
 */
static const struct launcher_signs launchers[] = {
	{ .rank = "OMPI_COMM_WORLD_RANK",
	  .rank_count = "OMPI_COMM_WORLD_SIZE",
	  .ranks_on_node = "OMPI_COMM_WORLD_LOCAL_SIZE",
	  .ids = { "PMIX_NAMESPACE" },
	  .nonces = { "OMPI_MCA_orte_precondition_transports", "OMPI_MCA_orte_hnp_uri",
		      "OMPI_MCA_ess_base_jobid" } },
	{ .rank = "MV2_COMM_WORLD_RANK",
	  .rank_count = "MV2_COMM_WORLD_SIZE",
	  .ranks_on_node = "MV2_COMM_WORLD_LOCAL_SIZE",
	  .ids = { "MPIRUN_ID" } },
	{ .rank = "PALS_RANKID",
	  .rank_count = "PMI_SIZE",
	  .ranks_on_node = "PALS_LOCAL_SIZE",
	  .ids = { "PALS_APID" } },
	{ .rank = "PMI_RANK",
	  .proof = "MPI_LOCALNRANKS",
	  .rank_count = "PMI_SIZE",
	  .ranks_on_node = "MPI_LOCALNRANKS",
	  .ids = { "SLURM_JOB_ID", "PBS_JOBID" },
	  .nonces = { "I_MPI_HYDRA_UUID" },
	  .is_hydra = true },
	{ .rank = "ALPS_APP_PE", .ids = { "ALPS_APP_ID" } },
	{ .rank = "FLUX_TASK_RANK", .rank_count = "FLUX_JOB_SIZE", .ids = { "FLUX_JOB_ID" } },
	{ .rank = "SLURM_PROCID",
	  .proof = "SLURM_STEP_ID",
	  .rank_count = "SLURM_STEP_NUM_TASKS",
	  .ranks_on_node = "SLURM_STEP_TASKS_PER_NODE",
	  .ids = { "SLURM_JOB_ID", "SLURM_STEP_ID" },
	  .nonces = { "SLURM_SRUN_COMM_PORT", "SLURM_RESTART_COUNT" },
	  .is_slurm = true },
	{ .rank = "PMIX_RANK", .ids = { "PMIX_NAMESPACE" } },
	{ .rank = "PMI_RANK", .rank_count = "PMI_SIZE", .ids = { "PMI_JOBID" } },
};

static const char *variable(const char *name)
{
	const char *value = name ? getenv(name) : NULL;

	return value ? value : "";
}

static uint64_t number(const char *name)
{
	uint64_t value;

	return text_to_u64(variable(name), &value) && value <= UINT32_MAX ? value : 0;
}

/* One number, or the greatest in a list such as Slurm's "128(x3),64". */
static uint64_t greatest_number(const char *name)
{
	scoped(string_list) parts = { 0 };
	uint64_t greatest = 0;
	uint64_t value;

	text_split(variable(name), ',', &parts);
	vector_for_each(part, &parts) {
		(*part)[strcspn(*part, "(")] = '\0';
		if (text_to_u64(*part, &value) && value <= UINT32_MAX)
			greatest = MAX(greatest, value);
	}
	return greatest;
}

/* MPICH gives a job no id, but the proxy that starts its ranks is told where mpiexec listens. */
static uint64_t hash_hydra_address(void)
{
	static const char option[] = "--control-port";
	uint64_t pid = (uint64_t)getppid();

	for (int i = 0; i < MOST_ANCESTORS && pid > 1; i++) {
		autofree char *path = xasprintf("/proc/%" PRIu64 "/cmdline", pid);
		autoclose int fd = system_open_pseudo(path);
		scoped(buffer) words = { 0 };

		if (fd < 0 || !file_read_all(fd, 64 * KIB, &words))
			break;

		const char *program = buffer_text(&words);
		const char *found = memmem(program, words.size, option, sizeof(option));

		if (found && text_ends_with(program, "pmi_proxy"))
			return hash_text(found + sizeof(option));

		autofree char *status = pseudo_text("/proc/%" PRIu64 "/status", pid);
		autofree char *parent = status ? pseudo_field(status, "PPid") : NULL;

		if (!parent || !text_to_u64(parent, &pid))
			break;
	}
	return 0;
}

static void name_job(const struct launcher_signs *signs, struct job_rank *rank)
{
	scoped(buffer) label = { 0 };
	scoped(buffer) launch = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(signs->ids); i++) {
		const char *id = variable(signs->ids[i]);

		buffer_put_string(&launch, id);
		if (*id && label.size)
			buffer_put_u8(&label, '.');
		for (; *id; id++)
			buffer_put_u8(&label, isalnum((unsigned char)*id) ? (uint8_t)*id : '.');
	}
	for (size_t i = 0; i < ARRAY_SIZE(signs->nonces); i++)
		buffer_put_string(&launch, variable(signs->nonces[i]));
	buffer_put_uleb(&launch, rank->rank_count);
	if (signs->is_hydra && !getenv("I_MPI_HYDRA_UUID"))
		buffer_put_uleb(&launch, hash_hydra_address());
	snprintf(rank->job_id, sizeof(rank->job_id), "%.*s%s%08" PRIx32, LONGEST_LABEL,
		 buffer_text(&label), label.size ? "-" : "",
		 (uint32_t)hash_bytes(launch.bytes, launch.size));
}

bool job_rank_detect(struct job_rank *rank)
{
	/* The shell of `srun --pty` is a task like any other, but for its terminal. */
	if (getenv("SLURM_PTY_PORT") && isatty(STDIN_FILENO))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(launchers); i++) {
		const struct launcher_signs *signs = &launchers[i];

		if (!text_to_u64(variable(signs->rank), &rank->rank) || rank->rank > UINT32_MAX ||
		    (signs->proof && !*variable(signs->proof)))
			continue;
		if (signs->is_slurm && number("SLURM_STEP_ID") >= FIRST_SPECIAL_STEP)
			return false;
		rank->rank_count = number(signs->rank_count);
		if (signs->is_slurm && !rank->rank_count)
			rank->rank_count = number("SLURM_NTASKS");
		rank->ranks_on_node = greatest_number(signs->ranks_on_node);
		name_job(signs, rank);
		return true;
	}
	return false;
}
