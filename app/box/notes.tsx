import "./notes.css";
import { Check, CheckCheck, Clock } from "lucide-react";
import { useState } from "react";
import type { NoteView, Thread } from "../../tools/notes.ts";
import { call } from "../frame/api.ts";
import { hasRole } from "../frame/viewer.ts";
import { words } from "../frame/words.ts";
import { Button } from "../ui/button.tsx";
import { Ago } from "../ui/format.tsx";
import { Badge } from "../ui/marks.tsx";
import { Composer } from "./composer.tsx";

const t = words({
  notes: ["Notes", "留言", "メモ"],
  write: ["Write a note to the agent", "留言給代理", "エージェントへのメモ"],
  reply: ["Reply", "回覆", "返信"],
  delivered: ["Delivered", "已送達", "配信済み"],
  pending: ["Goes with the agent's next call", "將隨代理的下一次呼叫送達", "次の呼び出しで届きます"],
  resolved: ["Resolved", "已解決", "解決済み"],
  byLink: ["By link", "透過連結", "リンク経由"],
  showAll: [
    (count: number) => `Show ${count} more`,
    (count: number) => `再顯示 ${count} 則`,
    (count: number) => `ほか ${count} 件を表示`,
  ],
});

type ComposerProps = { boxId: string; replyTo?: string; onSent(): void };

function NoteComposer({ boxId, replyTo, onSent }: ComposerProps) {
  const send = (text: string) => call("note_send", { id: boxId, text, replyTo }).then(onSent);
  return <Composer draft={replyTo ?? boxId} label={replyTo ? t.reply : t.write} autoFocus={!!replyTo} send={send} />;
}

function Message({ note }: { note: NoteView & { deliveredAt?: string; isAgent?: boolean } }) {
  const { author, at, text, anchor, signedIn, isAgent, deliveredAt } = note;
  const pointedAt = [anchor?.text, anchor?.selector].find((part) => part && typeof part === "string") as
    | string
    | undefined;
  return (
    <div className="message">
      <p className="row">
        <strong>{author}</strong>
        {!signedIn && !isAgent && <Badge>{t.byLink}</Badge>}
        <small className="soft">
          <Ago at={at} />
        </small>
        {!isAgent && (
          <small className="soft delivery">
            {deliveredAt ? <CheckCheck /> : <Clock />} {deliveredAt ? t.delivered : t.pending}
          </small>
        )}
      </p>
      {pointedAt && <blockquote className="clip">{pointedAt}</blockquote>}
      <p className="message-text">{text}</p>
    </div>
  );
}

function ThreadView({ thread, boxId, onSent }: ComposerProps & { thread: Thread }) {
  const [isReplying, setReplying] = useState(false);
  function finish() {
    setReplying(false);
    onSent();
  }
  return (
    <li className="thread">
      <Message note={thread} />
      {thread.replies.map((reply) => (
        <Message key={reply.id} note={reply} />
      ))}
      {isReplying ? (
        <NoteComposer boxId={boxId} replyTo={thread.id} onSent={finish} />
      ) : (
        <div className="row">
          {thread.resolvedAt && (
            <Badge tone="good" icon={Check}>
              {t.resolved}
            </Badge>
          )}
          {hasRole("member") && (
            <Button small variant="quiet" onClick={() => setReplying(true)}>
              {t.reply}
            </Button>
          )}
        </div>
      )}
    </li>
  );
}

type NotesProps = ComposerProps & { threads: Thread[]; hidden: number; onMore(): void };

export function Notes({ threads, hidden, onMore, ...composer }: NotesProps) {
  if (!threads.length && !hasRole("member")) return null;
  return (
    <section className="card notes" aria-label={t.notes}>
      {hasRole("member") && <NoteComposer {...composer} />}
      <ul>
        {threads.map((thread) => (
          <ThreadView key={thread.id} thread={thread} {...composer} />
        ))}
      </ul>
      {hidden > 0 && (
        <Button variant="quiet" onClick={onMore}>
          {t.showAll(hidden)}
        </Button>
      )}
    </section>
  );
}
