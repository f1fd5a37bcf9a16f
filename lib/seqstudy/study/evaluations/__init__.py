"""The evaluation stage. Each `plan_*` function lists the records of one kind that a study needs.

Planning reads neither weights nor corpus. A record's rows hold no corpus text.
"""
