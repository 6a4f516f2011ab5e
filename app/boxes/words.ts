import { words } from "../frame/words.ts";

export const t = words({
  boxes: ["Boxes", "沙箱", "ボックス"],
  summary: [
    (all: number, working: number) => `${all} open, ${working} with an agent at work.`,
    (all: number, working: number) => `共 ${all} 個，其中 ${working} 個有代理正在工作。`,
    (all: number, working: number) => `${all} 個のうち ${working} 個でエージェントが作業中です。`,
  ],
  search: ["Search boxes", "搜尋沙箱", "ボックスを検索"],
  show: ["Show", "顯示", "表示"],
  open: ["Open", "使用中", "使用中"],
  mine: ["Mine", "我的", "自分"],
  unattended: ["Unattended", "無人看管", "担当なし"],
  none: ["No boxes here", "這裡沒有沙箱", "ボックスはありません"],
  noneText: [
    "A box appears as soon as an agent starts one.",
    "代理一啟動沙箱，就會出現在這裡。",
    "エージェントが起動すると、すぐここに表示されます。",
  ],
  noMatch: ["Try other words, or another filter.", "請換個關鍵字或篩選條件。", "別の言葉や条件をお試しください。"],
  connect: ["Connect a client", "連接用戶端", "クライアントを接続"],
  starting: ["Starting", "啟動中", "起動中"],
  takeover: ["Takeover", "接手", "操作の依頼"],
  asking: ["Needs you", "等你回覆", "回答待ち"],
  frozen: ["Asleep", "休眠中", "スリープ中"],
  started: ["Started", "已啟動", "起動しました"],
  restored: ["Restored", "已還原", "復元しました"],
  purged: ["Stopped, and deleted the disk", "已停止，並刪除磁碟", "停止し、ディスクを削除しました"],
  stopped: ["Stopped", "已停止", "停止済み"],
  failed: ["Failed", "失敗", "失敗"],
  working: ["Working", "工作中", "作業中"],
  idle: ["Idle", "閒置", "待機中"],
  away: ["Agent away", "代理無回應", "応答なし"],
  left: ["Agent left", "代理已離開", "担当が退出"],
  nothingYet: ["Nothing has run yet", "尚未執行任何動作", "まだ何も実行されていません"],
  copyPrompt: ["Copy pick-up prompt", "複製接續提示詞", "引き継ぎ文をコピー"],
  prompt: [
    (id: string, start: string) =>
      `Pick up the ParallelSandbox box ${id}. Call ${start} to read its goal, its last steps and my notes, then carry on from where it was left.`,
    (id: string, start: string) =>
      `請接續 ParallelSandbox 沙箱 ${id} 的工作。先呼叫 ${start}，了解它的目標、最近的步驟和我的留言，再從中斷的地方繼續。`,
    (id: string, start: string) =>
      `ParallelSandbox のボックス ${id} を引き継いでください。${start} を呼び出して目的、直近の手順、私のメモを確認し、続きから進めてください。`,
  ],
});
