// The parts of the file, as the C++ beside this folder writes them. Times are microseconds unless a column's unit
// says otherwise, and an index of -1 refers to nothing.

/** null is unknown, and "" does not apply. */
type Cell = number | string | null;

interface Column {
  key: string;
  group: string;
  item: string;
  title: string;
  heading: string;
  help: string;
  unit: string;
  usual: boolean;
  values: Cell[];
}

/** Rows form a tree, parents first. */
interface Table {
  title: string;
  notes: string[];
  depths: number[];
  columns: Column[];
}

interface Overview {
  has_now: boolean;
  headline: string;
  /** What the report is narrowed to, or "". */
  excerpt: string;
  total: number;
  workers: number;
  verdict: string;
  warnings: string[];
  merged: string[];
  omitted: string[];
  categories: { name: string; time: number; pct: number }[];
  findings: Table;
  paused: number;
  hot_path: Table;
  hottest: Table;
  /** The columns of the functions table, with no rows. */
  function_headings: Table;
  run: Table;
  launch: Table;
  quality: Table;
  efficiency: Table;
  events: Table;
  modules: Table;
}

/** The first five are by frame, and the others by node. Node 0 is the root. */
interface PackedTree {
  names: string[];
  brief_names: string[];
  kinds: string[];
  functions: number[];
  modules: string[];
  parent_steps: number[];
  frames: number[];
  categories: number[];
  self: number[];
}

interface PackedProfile {
  node_steps: number[];
  times: number[];
}

/** Its arrays are by column, and `categories` by category first. */
interface GridLane {
  name: string;
  members: number;
  process: number;
  threads: number[];
  time: number[];
  useful: number[];
  elapsed: number[];
  categories: number[][];
}

interface Grid {
  /** Those of helpers start with "h". */
  columns: string[];
  lanes: GridLane[];
}

/** `nodes` and `times` hold the entries of all slices, end to end. `counts` is by slice. */
interface OutlineTimes {
  counts: number[];
  nodes: number[];
  times: number[];
}

/** `categories` are by category, then by slice. */
interface Timeline {
  start: number;
  slice_length: number;
  slices: number;
  categories: number[][];
  /** The tree of the application's functions and named regions, by node. Node 0 is outside them all. */
  outline: { names: string[]; parents: number[]; is_region: boolean[] };
  outline_times: OutlineTimes;
  lanes: { categories: number[][]; outline_times: OutlineTimes; blocked: number[] }[];
}

/** Its arrays are by hardware thread. */
interface Host {
  name: string;
  model: string;
  cpus: number[];
  cores: number[];
  numa_nodes: number[];
  packages: number[];
  allowed: boolean[];
  shared: boolean[];
  milliseconds: number[];
  threads: string[][];
}

/** The other ends of a routine's calls, hottest first. */
interface Calls {
  routines: number[];
  times: number[];
  left_out: number;
}

/** A function, or all the inlined copies of one. Then `function` is the holder of the hottest. */
interface Routine {
  name: string;
  function: number;
  inlined: boolean;
  self: number;
  total: number;
  callers: Calls;
  callees: Calls;
}

/** Its arrays are by pair. A pair joins two blocks of ranks, which are named by their first. */
interface MessageMatrix {
  ranks: number;
  block: number;
  senders: number[];
  receivers: number[];
  counts: number[];
  bytes: number[];
}

interface SourceFile {
  path: string;
  found: boolean;
  changed: boolean;
  numbers: number[];
  texts: string[];
}

/** The call paths of the reference and of another run. `self` is the other's, and `self_before` is scaled ideally. */
interface PairedTree extends PackedTree {
  self_before: number[];
  /** Of the change in each node's total. */
  errors: number[];
  omitted: string[];
}

interface NowGroup {
  heading: string;
  stack: string;
  sites: string;
  waits: string[];
}

/** Resident bytes at times on the job's axis. A limit of 0 is unknown. */
interface MemoryCurve {
  name: string;
  is_host: boolean;
  limit: number;
  times: number[];
  bytes: number[];
}

interface StudyRun {
  name: string;
  workers: number;
  speedup: number | null;
  ideal_speedup: number | null;
  efficiency: number | null;
}

interface Study {
  verdict: string;
  weak: boolean;
  headline: string;
  /** Empty without --fail-if-slower. */
  gate: string;
  /** Whether the runs differ in size. */
  scales: boolean;
  largest_run: number;
  warnings: string[];
  points: StudyRun[];
  /** By run and loop: a number that the same loop has in every run. */
  loop_numbers: number[][];
  runs: Table;
  limits: Table;
  objects: Table;
  figures: Table;
}

interface RunParts {
  pair: PairedTree;
  overview: Overview;
  functions: { table: Table };
  routines: { routines: Routine[] };
  source: { read: boolean; lines: Table; files: SourceFile[] };
  /** `sources` has the text around each row of `loops`. */
  loops: {
    loops: Table;
    accesses: Table;
    instructions: Table;
    sources: { first: number; texts: string[] }[];
    roofs: Table;
    global: Table;
    processor: Table;
  };
  spreads: { spreads: { function: number; times: number[] }[] };
  tree: PackedTree;
  lane_profiles: { profiles: PackedProfile[] };
  slice_profiles: { profiles: PackedProfile[] };
  grid: Grid;
  timeline: Timeline;
  topology: { table: Table };
  hosts: { wall: number; hosts: Host[] };
  parallel: {
    calls: Table;
    mpi: Table;
    delays: Table;
    messages: Table;
    message_totals: Table;
    matrix: MessageMatrix;
    rank_times: Table;
    launches: Table;
    regions: Table;
    region_waits: Table;
    openmp: Table;
    serial: Table;
  };
  io: { files: Table };
  workers: { parts: Table; times: Table; entries: Table; crowded: Table };
  instances: {
    regions: Table;
    slowest_instances: Table;
    steps: Table;
    slowest_steps: Table;
    slow_functions: Table;
    step_times: Table;
  };
  now: { hang: string[]; groups: NowGroup[]; notes: string[] };
  memory: { sites: Table; uses: Table; growth: Table; placement: Table; curves: MemoryCurve[] };
  timings: { phases: Table; hosts: Table };
}

interface SharedParts {
  index: { runs: string[]; is_study: boolean; scales: boolean; first_run: number; view: string };
  study: Study;
}

/** What goes into an element. Text is never read as markup. */
type Child = Node | string | null | undefined | false | Child[];

/** What a URL says beside its page. An empty value removes the name. */
type Params = Record<string, string | number | null | undefined>;
