/* Parallel jobs. A job lies among the sessions as samples/job-ID, and holds a session for each
 * rank. Ranks share no lock and rename nothing: they agree through mkdir() alone, which is atomic
 * on network file systems too. */
#pragma once

#include "xperf/base/string_list.h"

/* Where one rank records. All zero is nowhere. */
struct rank_place {
	char *job; /* the job's name among the sessions */
	char *job_path;
	char *rank_name;
	int job_fd;
};

/* Makes the rank's directory. If an earlier job of this id has that rank, a new job is begun. */
struct error *rank_place_claim(const char *session_dir, const char *job_id, uint64_t rank,
			       struct rank_place *place);
void rank_place_clear(struct rank_place *place);
/* Gives a directory descriptor that the caller closes. */
struct error *rank_place_open(const struct rank_place *place, int *dir_fd);
/* Empties the directory of a rank that never began. Its claim stays. */
void rank_place_abandon(const struct rank_place *place);
/* True for only the first rank of the job that has this to say, numbers apart. */
bool rank_place_is_first_to_say(const struct rank_place *place, const char *text);

/* As session_locate(), but the result may be a job. "current" and "previous" are the newest and the
 * next newest thing recorded, job or not, and "job-4711" is the newest job whose name begins so. */
struct error *session_or_job_locate(const char *session_dir, const char *name, char **path);

/* Adds the path of each rank's session, in order, or `path` itself if it is no job. Missing ranks
 * are named in a note. */
struct error *job_expand(const char *path, struct string_list *paths, struct string_list *notes);
