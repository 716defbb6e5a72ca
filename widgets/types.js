/**
 * The shapes that views are given. workbench/views/ makes them.
 *
 * @typedef {object} Source  All that a view knows of the outside: a kernel, or a report's own data.
 * @property {(request: string, args?: object) => Promise<any>} ask
 * @property {<K extends keyof Shared>(key: K) => Shared[K]} get
 * @property {<K extends keyof Shared>(key: K, value: Shared[K]) => void} set
 * @property {(key: keyof Shared, changed: () => void) => void} watch
 * @property {AbortSignal} closed  Aborts when the view is removed.
 * @property {boolean} [hasKernel]  Without one, nothing is searched by meaning or taught.
 *
 * @typedef {object} Shared  State that the panels of one screen share.
 * @property {Cursor} cursor
 * @property {Filter[]} filters
 * @property {number} runs_version  Rises when the list of runs changes.
 * @property {number} labels_version
 * @property {number} atlas_version
 * @property {string} tab  The explorer's.
 * @property {boolean} correcting  The open run's cause is offered for correction.
 *
 * @typedef {{run_id: string | null, step: number | null}} Cursor
 * @typedef {{kind: "cause" | "pattern" | "text" | "like" | "behavior" | "region" | "brush" | "period" | "shown" | "python", value: any, label: string, at?: Cursor}} Filter
 *   A new filter opens its first run, or else the one that is `at`.
 *
 * @typedef {{step: number, quote: string | null}} Match  Where a search or a region met a run, and the words to mark.
 *
 * @typedef {object} RunRow
 * @property {Match & {text: string, steps: number}} [match]  The best of so many, with the text around it.
 * @property {string} run_id
 * @property {string} title
 * @property {string} model
 * @property {Verdict} verdict
 * @property {string} cells  A character per cell: "." plain, "x" error, "!" finding, "^" top suspect, "*" label.
 * @property {number | null} opens_at
 * @property {Progress | null} progress
 * @property {string | null} [tag]  A word or two beside the cells.
 *
 * @typedef {"started" | "labelled" | "done" | "skipped"} Progress
 *
 * @typedef {object} Queue
 * @property {number} total
 * @property {number} done
 * @property {Record<number, Progress>} [progress]  By place in the list.
 * @property {string} heading
 * @property {string} empty
 *
 * @typedef {"passed" | "failed" | "ungraded"} Verdict
 *
 * @typedef {object} RunData  A run without its text.
 * @property {string} run_id
 * @property {string} title
 * @property {string} task
 * @property {Verdict} verdict
 * @property {string[]} version  Its group, agent and model, as far as they are known.
 * @property {string[]} facts
 * @property {string[]} actors
 * @property {Outline} outline
 * @property {Episode[]} episodes  None, for a run that is not worth folding.
 * @property {boolean} by_state  The run is flat, so `outline.parent` nests it by state.
 * @property {Finding[] | null} findings  Null where they are withheld.
 * @property {Suspect[]} suspects
 * @property {{first: number, last: number, coverage: number} | null} range
 * @property {{title: string, blocks: Block[]}[]} expected
 * @property {boolean} has_passing_trial
 * @property {Cause | null} cause
 * @property {"blind" | "assisted" | "adjudicated"} [mode]  In a study.
 *
 * @typedef {object} Cause  Why one run failed. With no `basis`, that is not known.
 * @property {string} source
 * @property {string} cause
 * @property {string} name
 * @property {number | null} step
 * @property {string} [who]  The source, in words.
 * @property {string | null} [detail]
 * @property {string} [evidence]
 * @property {"proven" | "likely" | "labelled" | "model"} [basis]
 * @property {boolean} [uses_reference]
 *
 * @typedef {object} Episode  A request of the user's, or a struggle of the agent's that began in one.
 * @property {number} first
 * @property {number} last
 * @property {"request" | "struggle"} kind
 * @property {string} summary
 * @property {boolean | null} resolved
 * @property {Spent} spent
 *
 * @typedef {{duration_s: number | null, tokens: number | null, cost_usd: number | null}} Spent
 *
 * @typedef {object} Outline  A list per column, an entry per step.
 * @property {string[]} kind
 * @property {number[]} actor  Index into `actors`.
 * @property {(number | null)[]} parent
 * @property {boolean[]} error
 * @property {(number | null)[]} start  Seconds since the first timestamp.
 * @property {(number | null)[]} duration
 * @property {(number | null)[]} tokens
 *
 * @typedef {object} Finding
 * @property {number | null} step
 * @property {string} title
 * @property {string} message
 * @property {number} severity
 * @property {number[]} evidence
 * @property {string | null} quote
 * @property {boolean} uses_reference
 *
 * @typedef {{step: number, source: number | null, value: string}} Link  Where a step got a value.
 *
 * @typedef {{step: number, rank: number, reason: string, chance: number | null}} Suspect
 *
 * @typedef {object} StepData
 * @property {string | null} tool
 * @property {string} signature  The short arguments, as in a call.
 * @property {string} summary  One line, for the tree.
 * @property {Block[]} blocks
 * @property {number} images
 *
 * @typedef {object} Block  A piece of a step's text.
 * @property {"text" | "argument" | "result"} role
 * @property {"prose" | "code" | "json" | "diff"} style
 * @property {string | null} name
 * @property {string} text  The beginning, where `whole` is false.
 * @property {boolean} whole
 * @property {string} [gist]  What shows when it is folded, if that is not its beginning.
 * @property {string} [failure]  The line that says what failed, which shows even when it is folded.
 * @property {number} size  Bytes in the log.
 *
 * @typedef {object} Label
 * @property {string} label_id
 * @property {number | null} step
 * @property {string} kind
 * @property {string | null} category
 * @property {string | null} [category_name]
 * @property {string | null} [taxonomy]
 * @property {string} note
 * @property {string} annotator
 * @property {string} origin
 * @property {string} [mode]
 * @property {boolean} editable  It is in the label store, not part of the logs.
 *
 * @typedef {Label & {event: "label" | "remove" | "verdict", success: boolean | null, created_at: number}} Version
 * @typedef {{current: Version | null, rivals: Version[]}} Conflict  Versions made without sight of one another.
 * @typedef {{key: string, steps: string}} RunVersion  Finds a run again in logs that were loaded anew.
 *
 * @typedef {object} Work  What may be seen of the work on one run.
 * @property {RunVersion} run_version
 * @property {Label[]} labels
 * @property {boolean | null} verdict  This annotator's, as is all that follows.
 * @property {{verdict?: string, mark?: string}} ids  The versions of their verdict and of their progress.
 * @property {number} seconds
 * @property {Label[]} orphaned  Labels whose step is gone.
 * @property {number} on_namesake  How many labels are on another run that had this id.
 * @property {Conflict[]} conflicts
 * @property {string[]} conflicted  Every run that has a conflict.
 *
 * @typedef {object} Change  One keystroke's worth of labelling. Applying it twice does no harm.
 * @property {string} id
 * @property {number} made_at
 * @property {string} run_id
 * @property {number} run_length
 * @property {RunVersion} [run_version]
 * @property {string} annotator
 * @property {string} [mode]
 * @property {number} seconds
 * @property {Label[]} add
 * @property {string[]} replaces  The versions that its author saw. If another is in force, the two conflict.
 * @property {"done" | "skipped" | "open"} [status]
 * @property {boolean | null} [verdict]
 * @property {string[]} [rivals]  Settles a conflict between these and the version in `replaces`,
 * @property {string | null} [keep]  in favour of this one.
 *
 * @typedef {object} Labelling
 * @property {string} store  Identifies the labels folder.
 * @property {"explorer" | "annotator" | "adjudicator"} role
 * @property {string | null} annotator  Given in Python.
 * @property {string[]} annotators  Those who have labels in the folder, to choose from.
 * @property {{id: string, name: string, definition: string}[]} categories
 * @property {boolean} disk_is_temporary
 *
 * @typedef {{title: string, facts: string[], warnings: string[], has_coverage: boolean}} StudyHeader
 */
export {};
