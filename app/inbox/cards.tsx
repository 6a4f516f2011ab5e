import { ArrowRight, Bot, Eye, Hand, PencilRuler } from "lucide-react";
import type { Card } from "../../tools/app.ts";
import { QuestionCard } from "../agents/question.tsx";
import { nameOf } from "../boxes/facts.tsx";
import { Picture } from "../boxes/picture.tsx";
import { useLive } from "../frame/live.ts";
import { Ago } from "../ui/format.tsx";
import { Badge } from "../ui/marks.tsx";
import { Notice } from "../ui/states.tsx";
import { ShareButton } from "./share.tsx";
import { t } from "./words.ts";

const icons = { review: Eye, takeover: Hand, design: PencilRuler, agent: Bot };

// The links load a page afresh, since each such page comes with a security policy of its own.

export function WaitingCard({ card }: { card: Card }) {
  const box = useLive(({ boxes }) => (card.boxId ? boxes?.get(card.boxId) : undefined));
  const { kind, question, boxId } = card;
  if (question && boxId) {
    return (
      <QuestionCard boxId={boxId} question={question}>
        <a className="clip" href={card.href}>
          {box ? nameOf(box) : t.open_agent}
        </a>
      </QuestionCard>
    );
  }
  const pictureUrl = card.pictureUrl ?? (kind === "design" ? undefined : box?.pictureUrl);
  return (
    <li className="card lifts waiting" data-kind={kind}>
      {/* A review's picture follows its card. */}
      {(pictureUrl || kind === "review") && <Picture url={pictureUrl} icon={icons[kind]} />}
      <div className="waiting-text">
        <p className="row soft">
          <Badge tone={kind === "takeover" ? "warn" : "accent"} icon={icons[kind]}>
            {t[kind]}
          </Badge>
          <Ago at={card.at} />
        </p>
        <h2 className="clamp">
          <a className="covers" href={card.href}>
            {card.title || t[kind]}
          </a>
        </h2>
        {card.detail && <p className="soft clamp">{card.detail}</p>}
        {card.warning && <Notice tone="warn">{card.warning}</Notice>}
        <footer>
          <small className="soft clip">{box && [nameOf(box), box.member].join(" · ")}</small>
          <ShareButton card={card} />
          <span className="button primary" aria-hidden>
            {t[`open_${kind}`]} <ArrowRight />
          </span>
        </footer>
      </div>
    </li>
  );
}

export function SettledCard({ card }: { card: Card }) {
  const Icon = icons[card.kind];
  return (
    <li className="line">
      <Icon className="soft" aria-label={t[card.kind]} role="img" />
      <a className="covers clip" href={card.href}>
        {card.title || t[card.kind]}
      </a>
      <small className="soft">
        <Ago at={card.at} />
      </small>
    </li>
  );
}
