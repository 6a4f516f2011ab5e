import { SquareTerminal } from "lucide-react";
import { memo } from "react";
import { Link } from "wouter";
import type { BoxCard } from "../../tools/app.ts";
import { Ago } from "../ui/format.tsx";
import { BoxState, Happening, isUnattended, nameOf, PickUpButton } from "./facts.tsx";
import { Picture } from "./picture.tsx";

export const BoxTile = memo(({ box }: { box: BoxCard }) => (
  <li className="card lifts tile">
    {box.pictureUrl && <Picture url={box.pictureUrl} icon={SquareTerminal} />}
    <div className="tile-text">
      <header>
        <h2 className={box.name ? "clip" : "clamp"}>
          <Link className="covers" href={`/boxes/${box.id}`}>
            {nameOf(box)}
          </Link>
        </h2>
        <BoxState box={box} />
      </header>
      {box.name && box.goal && <p className="goal clamp">{box.goal}</p>}
      <Happening box={box} />
      <footer>
        <span className="clip">{[box.member, box.agent.client?.split("/")[0]].filter(Boolean).join(" · ")}</span>
        {isUnattended(box) && <PickUpButton box={box} isTerse />}
        <Ago at={box.lastUsedAt} />
      </footer>
    </div>
  </li>
));
