import {
  Bot,
  Cable,
  Camera,
  Circle,
  Download,
  Eye,
  FilePen,
  Hand,
  History,
  LoaderCircle,
  type LucideIcon,
  MessageCircle,
  MessageSquareText,
  MousePointerClick,
  PencilRuler,
  Play,
  RefreshCw,
  Square,
  Terminal,
} from "lucide-react";
import type { TimelineEntry } from "../../tools/app.ts";
import { summaryOf } from "../boxes/facts.tsx";
import { t as boxWords } from "../boxes/words.ts";
import { Button } from "../ui/button.tsx";
import { Ago } from "../ui/format.tsx";
import { Badge } from "../ui/marks.tsx";
import { Empty } from "../ui/states.tsx";
import { common } from "../ui/words.ts";
import { Shown } from "./shown.tsx";
import { t } from "./words.ts";

const icons: Record<string, LucideIcon> = {
  agent: Bot,
  start: Play,
  stop: Square,
  exec: Terminal,
  procs: Terminal,
  build: Terminal,
  sync: RefreshCw,
  get: Download,
  pull: Download,
  files: FilePen,
  wire: Cable,
  shot: Camera,
  act: MousePointerClick,
  say: MessageCircle,
  note: MessageSquareText,
  report: MessageSquareText,
  review: Eye,
  takeover: Hand,
  design: PencilRuler,
};
const SPOKEN = ["say", "note", "report", "review", "takeover", "design"];

function Entry({ entry, isUnderway }: { entry: TimelineEntry; isUnderway?: boolean }) {
  const { at, kind, summary, note, ok, author, href, media } = entry;
  const Icon = icons[kind] ?? Circle;
  const what = summaryOf(entry);
  const tone = ok === false ? "tone-danger" : SPOKEN.includes(kind) ? "tone-accent" : "";
  return (
    <li className="entry">
      <span className={`entry-icon ${tone}`}>
        {isUnderway ? <LoaderCircle className="spin" role="img" aria-label={t.underway} /> : <Icon />}
      </span>
      <div>
        <p>
          {author && <strong>{author} </strong>}
          {href ? <a href={href}>{note ?? what}</a> : (note ?? what)}{" "}
          {ok === false && <Badge tone="danger">{t.failed}</Badge>}
        </p>
        {note && <p className="soft entry-detail">{what}</p>}
        {media && (
          <div className="row entry-media">
            {media.map((file) => (
              <Shown key={file.url.split("?")[0]} file={file} title={note ?? summary} />
            ))}
          </div>
        )}
      </div>
      <Ago at={at} />
    </li>
  );
}

type TimelineProps = { entries: TimelineEntry[]; underway?: TimelineEntry; onMore?: () => void };

export function Timeline({ entries, underway, onMore }: TimelineProps) {
  const seen = new Map<string, number>();
  /** It stays the same as newer entries arrive, so that a recording plays on. */
  function keyOf({ at, kind }: TimelineEntry): string {
    const count = (seen.get(at + kind) ?? 0) + 1;
    seen.set(at + kind, count);
    return at + kind + count;
  }
  if (!entries.length) {
    return (
      <div className="card">
        <Empty icon={History} title={boxWords.nothingYet} text={t.noSteps} />
      </div>
    );
  }
  return (
    <section className="card padded stack" aria-label={t.timeline}>
      <ol>
        {underway && <Entry entry={underway} isUnderway />}
        {entries.map((entry) => (
          <Entry key={keyOf(entry)} entry={entry} />
        ))}
      </ol>
      {onMore && <Button onClick={onMore}>{common.more}</Button>}
    </section>
  );
}
