import { Boxes, Search } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { useSearchParams } from "wouter";
import type { BoxCard, Card } from "../../tools/app.ts";
import { useLive } from "../frame/live.ts";
import { viewer } from "../frame/viewer.ts";
import { Button, ButtonLink } from "../ui/button.tsx";
import { Choice } from "../ui/fields.tsx";
import { PageHead } from "../ui/layout.tsx";
import { Empty, Loading } from "../ui/states.tsx";
import { common } from "../ui/words.ts";
import { hasEnded, isAsking, isRunning, isUnattended } from "./facts.tsx";
import { BoxTile } from "./tile.tsx";
import { t } from "./words.ts";

const BATCH = 36;

const filters = {
  open: (box: BoxCard) => box.status !== "stopped",
  mine: (box: BoxCard) => box.status !== "stopped" && box.memberId === viewer?.memberId,
  unattended: isUnattended,
  stopped: hasEnded,
};
const filterNames = { open: t.open, mine: t.mine, unattended: t.unattended, stopped: t.stopped };

/** Those that ask come first, then those that run. Not by last use, which would shuffle the cards under the pointer. */
function inOrder(boxes: BoxCard[], cards?: Card[]): BoxCard[] {
  const ranked = boxes.map((box) => ({ box, rank: isAsking(box, cards) ? 2 : Number(isRunning(box)) }));
  return ranked.sort((a, b) => b.rank - a.rank || (a.box.createdAt < b.box.createdAt ? 1 : -1)).map(({ box }) => box);
}

const matches = ({ id, name, goal, member }: BoxCard, query: string) =>
  [id, name, goal, member].join("\n").toLowerCase().includes(query.trim().toLowerCase());

/** Draws more cards as the end comes near, so that a thousand boxes open as quickly as ten. */
function Tiles({ boxes }: { boxes: BoxCard[] }) {
  const [count, setCount] = useState(BATCH);
  const end = useRef<HTMLButtonElement>(null);
  const hasMore = boxes.length > count;
  useEffect(() => {
    if (!hasMore || !end.current) return;
    const near = new IntersectionObserver((seen) => seen.at(-1)?.isIntersecting && setCount(count + BATCH), {
      rootMargin: "1200px",
    });
    near.observe(end.current);
    return () => near.disconnect();
  }, [count, hasMore]);
  return (
    <div className="stack">
      <ul className="tiles">
        {boxes.slice(0, count).map((box) => (
          <BoxTile key={box.id} box={box} />
        ))}
      </ul>
      {hasMore && (
        <Button ref={end} variant="quiet" onClick={() => setCount(count + BATCH)}>
          {common.more}
        </Button>
      )}
    </div>
  );
}

export function BoxesPage() {
  const [cards, boxes] = [useLive((live) => live.cards), useLive((live) => live.boxes)];
  const [params, setParams] = useSearchParams();
  const [query, setQuery] = useState("");
  if (!boxes) return <Loading />;
  const filter = (Object.keys(filters) as (keyof typeof filters)[]).find((one) => one === params.get("show")) ?? "open";
  const all = [...boxes.values()];
  const open = all.filter(filters.open);
  const working = open.filter((box) => isRunning(box) && box.agent.state === "working" && !isAsking(box, cards));
  const shown = inOrder(
    all.filter((box) => filters[filter](box) && matches(box, query)),
    cards,
  );
  return (
    <>
      <PageHead title={t.boxes} text={open.length > 0 && t.summary(open.length, working.length)} />
      {all.length > 0 && (
        <div className="box-filters">
          <Choice
            label={t.show}
            value={filter}
            options={filterNames}
            onChange={(show) => setParams({ show }, { replace: true })}
          />
          <label className="search">
            <Search />
            <input
              className="input"
              type="search"
              aria-label={t.search}
              placeholder={t.search}
              value={query}
              onChange={(event) => setQuery(event.target.value)}
            />
          </label>
        </div>
      )}
      {shown.length ? (
        <Tiles key={filter + query} boxes={shown} />
      ) : (
        <div className="card">
          <Empty icon={Boxes} title={t.none} text={all.length ? t.noMatch : t.noneText}>
            {!all.length && <ButtonLink href="/settings/clients">{t.connect}</ButtonLink>}
          </Empty>
        </div>
      )}
    </>
  );
}
